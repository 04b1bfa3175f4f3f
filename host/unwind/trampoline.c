#include "host/unwind/trampoline.h"

static bool matches(const struct code *code, const struct signal_trampoline *trampoline,
                    uint64_t address)
{
    uint32_t first, second;

    if (!code_fetch32(code, address, &first) || first != trampoline->code[0])
        return false;
    code_fetch32(code, address + 4, &second);
    return (second & ~trampoline->ignored) == trampoline->code[1];
}

static void make_rule(const struct code *code, const struct signal_trampoline *trampoline,
                      struct unwind_rule *rule)
{
    unsigned sp = code->cpu->sp;
    /* Where a slot is wider than a word, the word is its low half. */
    int low = code->image->big_endian ? (int)(trampoline->stride - code->word_size) : 0;

    rule_init(rule, METHOD_TRAMPOLINE);
    rule->signal = true;
    rule->return_address = location_memory(sp, trampoline->pc + low);
    for (unsigned i = 0; i < trampoline->count; i++) {
        unsigned number = trampoline->order ? trampoline->order[i] : i;
        struct register_location location =
            location_memory(sp, trampoline->registers + i * trampoline->stride + low);

        if (number == sp)
            rule->cfa = location;
        else if (number != REGISTER_NONE)
            rule_save(rule, number, location);
    }
    if (trampoline->status)
        rule_save(rule, REGISTER_SPECIAL, location_memory(sp, trampoline->status));
}

bool trampoline_rule(const struct code *code, uint64_t address, bool is_return,
                     struct unwind_rule *rule)
{
    for (unsigned i = 0; i < code->cpu->trampoline_count; i++) {
        const struct signal_trampoline *trampoline = &code->cpu->trampolines[i];

        if (trampoline->word_size == code->word_size &&
            (matches(code, trampoline, address) ||
             (!is_return && matches(code, trampoline, address - trampoline->first_size)))) {
            make_rule(code, trampoline, rule);
            return true;
        }
    }
    return false;
}
