/* Code analysis against the compiler's own account of each frame. */
#include <inttypes.h>
#include <stdio.h>

#include "host/symbols/resolver.h"
#include "host/unwind/code_analysis/code_analysis.h"
#include "host/unwind/code_analysis/function_bounds.h"
#include "host/unwind/code_analysis/interpreter.h"
#include "host/unwind/core/cfi.h"
#include "tests/unwind/probe.h"

enum { LAG_MAX = 48 };

struct rule_tally {
    unsigned long same, missing, different;
};

struct rule_comparison {
    struct code *full, *bare;
    struct rule_tally instructions, returns, modes, functions;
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

    while (position.address < range.end) {
        uint64_t address = position.address, pc = code_strip_mode(code, address);
        struct function_bounds function;

        if (image_mapping_symbol(code->image, pc) == 'd' ||
            !instruction_next(code, &position, &instruction)) {
            position = (struct code_position){.address = address + code->cpu->alignment};
            continue;
        }
        if (!is_reached && instruction.is_padding)
            continue;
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
    print_tally("returns", &comparison.returns);
    print_tally("modes", &comparison.modes);
    print_tally("functions", &comparison.functions);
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
