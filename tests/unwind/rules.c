/* Code analysis against the compiler's own account of each frame. */
#include <inttypes.h>
#include <stdio.h>

#include "host/symbols/image_parts.h"
#include "host/symbols/resolver.h"
#include "host/unwind/code_analysis/code_analysis.h"
#include "host/unwind/code_analysis/explorer.h"
#include "host/unwind/code_analysis/function_bounds.h"
#include "host/unwind/core/cfi.h"
#include "tests/unwind/probe.h"

enum { LAG_MAX = 48, PROOF_STEPS_MAX = 400 };

struct rule_tally {
    unsigned long same, missing, different;
};

struct rule_comparison {
    struct code *full, *bare;
    struct rule_tally instructions, returns, modes, functions;
    unsigned long equivalent; /* Of the instructions' same rules, those in another form. */
    struct address_range function;
    uint64_t run_start;     /* The code runs straight from here, with no call, to the address. */
    struct table data_ends; /* By where data among MIPS16e code starts. */
    struct register_location
        slot; /* Where CFI last had the return address in memory, in this run of code. */
};

/* A place in terms of the CFA, where it has the CFA's base. */
static struct register_location from_cfa(const struct unwind_rule *rule,
                                         struct register_location location)
{
    if (location.kind == LOCATION_MEMORY && location.base == rule->cfa.base)
        return location_memory(REGISTER_CFA, location.offset - rule->cfa.offset);
    return location;
}

/* Whether an instruction can end the time in which a value is both in its register and its slot. */
static bool moves(const struct instruction *instruction, const struct register_location *found)
{
    for (unsigned i = 0; i < instruction->operation_count; i++)
        if (instruction->operations[i].kind != OPERATION_STORE && found->kind == LOCATION_VALUE &&
            instruction->operations[i].target == found->base)
            return true;
    return instruction->flow == FLOW_CALL && found->kind == LOCATION_VALUE;
}

static bool stores(const struct instruction *instruction, const struct register_location *location)
{
    for (unsigned i = 0; i < instruction->operation_count; i++)
        if (instruction->operations[i].kind == OPERATION_STORE &&
            location->kind == LOCATION_VALUE && instruction->operations[i].b == location->base)
            return true;
    return false;
}

/* CFI may tell of a save or a restore some instructions late. The place found is right already if
 * CFI comes to name it, and nothing in between has put the value there. */
static bool cfi_catches_up(struct code *code, uint64_t address,
                           const struct register_location *said,
                           const struct register_location *found)
{
    struct code_position position = {.address = address};
    struct instruction instruction;
    struct unwind_rule rule;

    for (unsigned i = 0; i < LAG_MAX && instruction_next(code, &position, &instruction); i++) {
        if (moves(&instruction, found) || stores(&instruction, said))
            return false;
        if (instruction.flow == FLOW_JUMP && !instruction_falls_through(&instruction) &&
            found->kind != LOCATION_VALUE)
            position.address = instruction.target;
        else if (!instruction_falls_through(&instruction))
            return found->kind == LOCATION_VALUE && found->base == code->cpu->link &&
                   instruction.flow != FLOW_INDIRECT;
        if (cfi_rule(code, code_strip_mode(code, position.address), &rule) &&
            location_equal(&rule.return_address, found))
            return true;
    }
    return false;
}

/* The value at a location, in terms of the registers where the explorer started. */
static struct symbolic_value value_at(const struct code *code, const struct symbolic_state *state,
                                      struct register_location location, struct symbolic_value cfa)
{
    struct symbolic_value value;

    if (location.kind != LOCATION_VALUE && location.kind != LOCATION_MEMORY)
        return (struct symbolic_value){0};
    value = location.base == REGISTER_CFA ? cfa : state->registers[location.base];
    if (value.kind != VALUE_START && location.offset)
        return (struct symbolic_value){0};
    value.offset += location.offset;
    return location.kind == LOCATION_MEMORY ? state_load(state, code, value) : value;
}

/* Whether a rule for where the explorer started and one for where it is lead to the same caller. */
static bool is_same_caller(const struct explorer *explorer, const struct unwind_rule *first,
                           const struct unwind_rule *now)
{
    const struct code *code = explorer->code;
    struct symbolic_state start;
    struct symbolic_value cfa, return_address;

    state_init(&start, code);
    cfa = value_at(code, &start, first->cfa, (struct symbolic_value){0});
    return_address = value_at(code, &start, first->return_address, cfa);
    return cfa.kind && return_address.kind &&
           value_equal(cfa, value_at(code, &explorer->path.state, now->cfa, cfa)) &&
           value_equal(return_address,
                       value_at(code, &explorer->path.state, now->return_address, cfa));
}

/* Whether the fetched instruction stores to where a rule for the explorer's start has the return
 * address, which then can't be there yet. The interpreter itself ignores most stores. */
static bool fills_slot(const struct explorer *explorer, const struct unwind_rule *first)
{
    struct register_location slot = first->return_address;

    if (slot.base == REGISTER_CFA && first->cfa.kind == LOCATION_VALUE)
        slot = location_memory(first->cfa.base, (int64_t)first->cfa.offset + slot.offset);
    for (unsigned i = 0; i < explorer->instruction.operation_count; i++) {
        const struct operation *store = &explorer->instruction.operations[i];

        if (store->kind == OPERATION_STORE && store->a != REGISTER_NONE &&
            slot.kind == LOCATION_MEMORY &&
            value_equal(explorer->path.state.registers[store->a],
                        value_at_start(slot.base, (int32_t)(slot.offset - store->number))))
            return true;
    }
    return false;
}

static void explore_without_calls(struct explorer *explorer, struct code *code,
                                  struct address_range function, uint64_t address)
{
    explorer_init(explorer, code, address);
    explorer->bounds = function;
    explorer->steps_left = PROOF_STEPS_MAX;
    explorer->calls_max = 0;
}

/* Two rules may both be right: by the stack pointer and by the frame pointer, or by a register and
 * by its copy. The rule found is right if the code that follows turns it into the CFI's, ... */
static bool becomes_cfi(struct rule_comparison *comparison, uint64_t address,
                        const struct unwind_rule *found)
{
    struct code *code = comparison->full;
    struct explorer explorer;
    struct unwind_rule said;
    bool same = false;

    explore_without_calls(&explorer, code, comparison->function, address);
    for (; !same && explorer_fetch(&explorer) && !fills_slot(&explorer, found);
         explorer_run(&explorer))
        same = cfi_rule(code, code_strip_mode(code, explorer.address), &said) && !said.outermost &&
               is_same_caller(&explorer, found, &said);
    explorer_deinit(&explorer);
    return same;
}

/* ... or if the code from `earlier` on turns the CFI's rule there into it. */
static bool follows_from_cfi(struct rule_comparison *comparison, uint64_t earlier, uint64_t address,
                             const struct unwind_rule *found)
{
    struct code *code = comparison->full;
    struct explorer explorer;
    struct unwind_rule said;
    bool same = false;

    if (!cfi_rule(code, code_strip_mode(code, earlier), &said) || said.outermost)
        return false;
    explore_without_calls(&explorer, code, comparison->function, earlier);
    for (; !same && explorer_fetch(&explorer); explorer_run(&explorer))
        same = explorer.address == address && is_same_caller(&explorer, &said, found);
    explorer_deinit(&explorer);
    return same;
}

static void print_location(const struct register_location *location)
{
    printf(location->kind == LOCATION_MEMORY ? " [r%d%+d]" : " r%d%+d", location->base,
           location->offset);
}

static void compare_at(struct rule_comparison *comparison, uint64_t address, bool is_return)
{
    struct rule_tally *tally = is_return ? &comparison->returns : &comparison->instructions;
    uint64_t pc = code_strip_mode(comparison->full, address), asked = address;
    struct unwind_rule said, found;
    struct register_location return_address;

    if (!cfi_rule(comparison->full, pc - is_return, &said) || said.outermost || said.signal ||
        said.cfa.kind != LOCATION_VALUE)
        return;
    if (said.return_address.kind == LOCATION_MEMORY)
        comparison->slot = said.return_address;
    if (!is_return) {
        asked = pc | function_mode_at(comparison->bare, pc);
        *(asked == address ? &comparison->modes.same : &comparison->modes.different) += 1;
    }
    if (!code_analysis_rule(comparison->bare, asked, is_return, &found)) {
        tally->missing++;
        printf("missing %" PRIx64 "%s\n", pc, is_return ? " return" : "");
        return;
    }
    return_address = from_cfa(&found, found.return_address);
    if (location_equal(&said.cfa, &found.cfa) &&
        (location_equal(&said.return_address, &return_address) ||
         /* It is back in its register, and still in its slot as well. */
         (location_equal(&comparison->slot, &return_address) &&
          said.cfa.base != comparison->full->cpu->sp) ||
         (location_equal(&comparison->slot, &return_address) &&
          said.cfa.offset >= -return_address.offset) ||
         (!is_return &&
          cfi_catches_up(comparison->full, address, &said.return_address, &return_address)))) {
        tally->same++;
        return;
    }
    if (!is_return && (becomes_cfi(comparison, address, &found) ||
                       follows_from_cfi(comparison, comparison->run_start, address, &found) ||
                       follows_from_cfi(comparison,
                                        comparison->function.start |
                                            (address & 1 && comparison->full->cpu->has_mode_bit),
                                        address, &found))) {
        tally->same++;
        comparison->equivalent++;
        return;
    }
    tally->different++;
    printf("different %" PRIx64 "%s: CFI", pc, is_return ? " return" : "");
    print_location(&said.cfa);
    print_location(&said.return_address);
    printf(", %s", found.method == METHOD_EPILOGUE ? "epilogue" : "prologue");
    print_location(&found.cfa);
    print_location(&return_address);
    puts(asked == address ? "" : " in the wrong mode");
}

static void compare_function(struct rule_comparison *comparison, struct address_range range)
{
    struct code *code = comparison->full;
    struct code_position position = {.address = range.start | function_mode_at(code, range.start)};
    struct instruction instruction;
    bool is_reached = true, is_one = true;

    comparison->function = range;
    comparison->run_start = position.address;
    while (position.address < range.end) {
        uint64_t address = position.address, pc = code_strip_mode(code, address);
        struct function_bounds function;

        const uint64_t *data_end = table_get(&comparison->data_ends, pc);

        if (data_end) {
            position.address += *data_end - pc;
            continue;
        }
        if (image_mapping_symbol(code->image, pc) == 'd' ||
            !instruction_next(code, &position, &instruction)) {
            position = (struct code_position){.address = address + code->cpu->alignment};
            continue;
        }
        if (!is_reached && instruction.is_padding)
            continue;
        if (!is_reached)
            comparison->run_start = address;
        is_reached = instruction_falls_through(&instruction) && instruction.flow != FLOW_CALL;
        is_one &=
            function_find(comparison->bare, pc, &function) && function.range.start == range.start;
        compare_at(comparison, address, false);
        if (instruction.flow == FLOW_CALL)
            compare_at(comparison, position.address, true);
        if (!instruction_falls_through(&instruction))
            comparison->slot = (struct register_location){0};
    }
    *(is_one ? &comparison->functions.same : &comparison->functions.different) += 1;
    if (!is_one)
        printf("bounds %" PRIx64 "\n", range.start);
}

/* GCC puts a symbol before each pool and jump table in MIPS16e code, and the next one after it. */
static void find_mips16_data(struct rule_comparison *comparison)
{
    struct code *code = comparison->full;
    struct image_symbols symbols = image_full_symbols(code->image);

    for (size_t i = 0; i + 1 < symbols.count; i++) {
        struct image_symbol start = image_symbol(code->image, &symbols, i);
        uint64_t end = code_strip_mode(code, image_symbol(code->image, &symbols, i + 1).value);

        if ((!strncmp(start.name, "__pool_", 7) || !strncmp(start.name, "__jump_", 7)) &&
            end > start.value)
            table_add(&comparison->data_ends, start.value,
                      arena_copy(&code->arena, &end, sizeof end));
    }
}

static void print_tally(const char *name, const struct rule_tally *tally)
{
    printf("total %s %lu %lu %lu\n", name, tally->same, tally->missing, tally->different);
}

int probe_rules(const char *full, const char *bare)
{
    struct error error;
    struct resolver *resolver = resolver_create(&(struct resolver_options){0}, &error);
    struct rule_comparison comparison = {
        .full = code_create(resolver_object(resolver, full, NULL, false, 0)),
        .bare = code_create(resolver_object(resolver, bare, NULL, false, 0)),
    };
    struct image_range text;

    if (!comparison.full || !comparison.bare ||
        !image_section(comparison.full->image, ".text", &text))
        return 1;
    find_mips16_data(&comparison);
    for (uint64_t at = text.address; at < text.address + text.size; at++) {
        struct cfi_entry entry;

        if (!cfi_find(comparison.full, at, &entry))
            continue;
        compare_function(&comparison,
                         (struct address_range){code_strip_mode(comparison.full, entry.range.start),
                                                entry.range.end});
        at = entry.range.end - 1;
    }
    print_tally("instructions", &comparison.instructions);
    print_tally("forms", &(struct rule_tally){comparison.instructions.same - comparison.equivalent,
                                              0, comparison.equivalent});
    print_tally("returns", &comparison.returns);
    print_tally("modes", &comparison.modes);
    print_tally("functions", &comparison.functions);
    table_deinit(&comparison.data_ends);
    code_destroy(comparison.full);
    code_destroy(comparison.bare);
    resolver_destroy(resolver);
    return 0;
}

int probe_cfi(const char *path, const char *symfs)
{
    struct error error;
    struct resolver *resolver =
        resolver_create(&(struct resolver_options){.symfs = {{symfs}, 1}}, &error);
    struct code *code = code_create(resolver_object(resolver, path, NULL, false, 0));
    struct address_range last = {0};
    struct image_range text;
    struct cfi_entry entry;

    if (!code || !image_section(code->image, ".text", &text))
        return 1;
    for (uint64_t at = text.address; at < text.address + text.size; at++) {
        if (cfi_find(code, at, &entry) && memcmp(&entry.range, &last, sizeof last) != 0) {
            last = entry.range;
            printf("entry %" PRIx64 " %" PRIx64 "\n", last.start, last.end);
        }
    }
    code_destroy(code);
    resolver_destroy(resolver);
    return 0;
}
