/* Code analysis against the compiler's own account of each frame. */
#include <inttypes.h>
#include <stdio.h>

#include "host/symbols/resolver.h"
#include "host/unwind/cfi.h"
#include "host/unwind/function.h"
#include "host/unwind/interpreter.h"
#include "host/unwind/site.h"
#include "tests/unwind/probe.h"

enum { LAG_MAX = 48 };

struct tally {
    unsigned long same, missing, different;
};

struct comparison {
    struct code *full, *bare;
    struct tally instructions, returns, modes, functions;
    struct place slot; /* Where CFI last had the return address in memory, in this run of code. */
};

/* A place in terms of the CFA, where it has the CFA's base. */
static struct place from_cfa(const struct rule *rule, struct place place)
{
    if (place.kind == PLACE_MEMORY && place.base == rule->cfa.base)
        return place_at(REGISTER_CFA, place.offset - rule->cfa.offset);
    return place;
}

/* Whether an instruction can end the time in which a value is both in its register and its slot. */
static bool moves(const struct instruction *instruction, const struct place *found)
{
    for (unsigned i = 0; i < instruction->operation_count; i++)
        if (instruction->operations[i].kind != OPERATION_STORE && found->kind == PLACE_VALUE &&
            instruction->operations[i].target == found->base)
            return true;
    return instruction->flow == FLOW_CALL && found->kind == PLACE_VALUE;
}

static bool stores(const struct instruction *instruction, const struct place *place)
{
    for (unsigned i = 0; i < instruction->operation_count; i++)
        if (instruction->operations[i].kind == OPERATION_STORE && place->kind == PLACE_VALUE &&
            instruction->operations[i].b == place->base)
            return true;
    return false;
}

/* CFI may tell of a save or a restore some instructions late. The place found is right already if
 * CFI comes to name it, and nothing in between has put the value there. */
static bool cfi_catches_up(struct code *code, uint64_t address, const struct place *said,
                           const struct place *found)
{
    struct position position = {.address = address};
    struct instruction instruction;
    struct rule rule;

    for (unsigned i = 0; i < LAG_MAX && instruction_next(code, &position, &instruction); i++) {
        if (moves(&instruction, found) || stores(&instruction, said))
            return false;
        if (instruction.flow == FLOW_JUMP && instruction_ends_run(&instruction) &&
            found->kind != PLACE_VALUE)
            position.address = instruction.target;
        else if (instruction_ends_run(&instruction))
            return found->kind == PLACE_VALUE && found->base == code->cpu->link &&
                   instruction.flow != FLOW_INDIRECT;
        if (cfi_rule(code, code_plain(code, position.address), &rule) &&
            place_equal(&rule.return_address, found))
            return true;
    }
    return false;
}

static void print_place(const struct place *place)
{
    printf(place->kind == PLACE_MEMORY ? " [r%d%+d]" : " r%d%+d", place->base, place->offset);
}

static void compare_at(struct comparison *comparison, uint64_t address, bool is_return)
{
    struct tally *tally = is_return ? &comparison->returns : &comparison->instructions;
    uint64_t plain = code_plain(comparison->full, address), asked = address;
    struct rule said, found;
    struct place return_address;

    if (!cfi_rule(comparison->full, plain - is_return, &said) || said.outermost || said.signal ||
        said.cfa.kind != PLACE_VALUE)
        return;
    if (said.return_address.kind == PLACE_MEMORY)
        comparison->slot = said.return_address;
    if (!is_return) {
        asked = plain | function_mode_at(comparison->bare, plain);
        *(asked == address ? &comparison->modes.same : &comparison->modes.different) += 1;
    }
    if (!site_analyse(comparison->bare, asked, is_return, &found)) {
        tally->missing++;
        printf("missing %" PRIx64 "%s\n", plain, is_return ? " return" : "");
        return;
    }
    return_address = from_cfa(&found, found.return_address);
    if (place_equal(&said.cfa, &found.cfa) &&
        (place_equal(&said.return_address, &return_address) ||
         /* It is back in its register, and still in its slot as well. */
         (place_equal(&comparison->slot, &return_address) &&
          said.cfa.base != comparison->full->cpu->sp) ||
         (place_equal(&comparison->slot, &return_address) &&
          said.cfa.offset >= -return_address.offset) ||
         (!is_return &&
          cfi_catches_up(comparison->full, address, &said.return_address, &return_address)))) {
        tally->same++;
        return;
    }
    tally->different++;
    printf("different %" PRIx64 "%s: CFI", plain, is_return ? " return" : "");
    print_place(&said.cfa);
    print_place(&said.return_address);
    printf(", %s", found.method == METHOD_FORWARD ? "forward" : "look back");
    print_place(&found.cfa);
    print_place(&return_address);
    puts(asked == address ? "" : " in the wrong mode");
}

static void compare_function(struct comparison *comparison, struct extent extent)
{
    struct code *code = comparison->full;
    struct position position = {.address = extent.start | function_mode_at(code, extent.start)};
    struct instruction instruction;
    bool is_reached = true, is_one = true;

    while (position.address < extent.end) {
        uint64_t address = position.address, plain = code_plain(code, address);
        struct function function;

        if (image_arm_mode(code->image, plain) == 'd' ||
            !instruction_next(code, &position, &instruction)) {
            position = (struct position){.address = address + code->cpu->alignment};
            continue;
        }
        if (!is_reached && instruction.is_padding)
            continue;
        is_reached = !instruction_ends_run(&instruction) && instruction.flow != FLOW_CALL;
        is_one &= function_find(comparison->bare, plain, &function) &&
                  function.extent.start == extent.start;
        compare_at(comparison, address, false);
        if (instruction.flow == FLOW_CALL)
            compare_at(comparison, position.address, true);
        if (instruction_ends_run(&instruction))
            comparison->slot = (struct place){0};
    }
    *(is_one ? &comparison->functions.same : &comparison->functions.different) += 1;
    if (!is_one)
        printf("bounds %" PRIx64 "\n", extent.start);
}

static void print_tally(const char *name, const struct tally *tally)
{
    printf("total %s %lu %lu %lu\n", name, tally->same, tally->missing, tally->different);
}

int probe_rules(const char *full, const char *bare)
{
    struct error error;
    struct resolver *resolver = resolver_create(&(struct resolver_options){0}, &error);
    struct comparison comparison = {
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
        compare_function(
            &comparison,
            (struct extent){code_plain(comparison.full, entry.extent.start), entry.extent.end});
        at = entry.extent.end - 1;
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
    struct extent last = {0};
    struct image_range text;
    struct cfi_entry entry;

    if (!code || !image_section(code->image, ".text", &text))
        return 1;
    for (uint64_t at = text.address; at < text.address + text.size; at++) {
        if (cfi_find(code, at, &entry) && memcmp(&entry.extent, &last, sizeof last) != 0) {
            last = entry.extent;
            printf("entry %" PRIx64 " %" PRIx64 "\n", last.start, last.end);
        }
    }
    code_destroy(code);
    resolver_destroy(resolver);
    return 0;
}
