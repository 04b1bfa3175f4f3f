#include "host/unwind/trampoline.h"

static bool matches(const struct code *code, const struct trampoline *trampoline, uint64_t address)
{
    uint32_t first, second;

    if (!code_fetch32(code, address, &first) || first != trampoline->code[0])
        return false;
    code_fetch32(code, address + 4, &second);
    return (second & ~trampoline->ignored) == trampoline->code[1];
}

static void describe(const struct code *code, const struct trampoline *trampoline,
                     struct rule *rule)
{
    unsigned sp = code->cpu->sp;
    /* Where a slot is wider than a word, the word is its low half. */
    int low = code->image->big_endian ? (int)(trampoline->stride - code->word_size) : 0;

    rule_start(rule, METHOD_TRAMPOLINE);
    rule->signal = true;
    rule->return_address = place_at(sp, trampoline->pc + low);
    for (unsigned i = 0; i < trampoline->count; i++) {
        unsigned number = trampoline->order ? trampoline->order[i] : i;
        struct place place = place_at(sp, trampoline->registers + i * trampoline->stride + low);

        if (number == sp)
            rule->cfa = place;
        else if (number != REGISTER_NONE)
            rule_save(rule, number, place);
    }
    if (trampoline->status)
        rule_save(rule, REGISTER_SPECIAL, place_at(sp, trampoline->status));
}

bool trampoline_rule(const struct code *code, uint64_t address, bool is_return, struct rule *rule)
{
    for (unsigned i = 0; i < code->cpu->trampoline_count; i++) {
        const struct trampoline *trampoline = &code->cpu->trampolines[i];

        if (trampoline->word_size == code->word_size &&
            (matches(code, trampoline, address) ||
             (!is_return && matches(code, trampoline, address - trampoline->first_size)))) {
            describe(code, trampoline, rule);
            return true;
        }
    }
    return false;
}
