#include "host/unwind/code_analysis/linear_sweep.h"

#include <elf.h>

#include "host/base/memory.h"

enum { WORDS_TO_JUDGE = 12, BRANCH_REACH_TRUSTED = 4096 };

struct sweeper {
    struct code *code;
    struct linear_sweep *sweep;
    uint64_t reach; /* The furthest that a branch has led, in the mode of the sweep. */
};

static void mark(struct linear_sweep *sweep, uint64_t address, unsigned marks)
{
    if (range_holds(sweep->range, address))
        *linear_sweep_mark(sweep, address) |= marks;
}

static void mark_data(struct linear_sweep *sweep, uint64_t start, uint64_t size)
{
    for (uint64_t offset = 0; offset < size; offset += sweep->unit)
        mark(sweep, start + offset, MARK_DATA);
}

/* Nearly every ARM instruction starts with the condition "always". In Thumb code those bits are the
 * top of every second halfword, and have that value in about one case of ten. */
static int arm_likeness(uint32_t word)
{
    unsigned top = word >> 24;

    if (top == 0xe7 || (word & 0xfe402000) == 0xe8002000)
        return 0; /* Thumb's short jump back; its PUSH.W or POP.W after an "add sp". */
    if (top >> 4 == 0xe)
        return top == 0xe1 || top == 0xe2 || top == 0xe3 || top == 0xe5 ? 4 : 2;
    /* Conditional branches, moves and loads, and ARM's vector instructions. */
    if ((top < 0xe0 && ((top & 15) == 10 || (word & 0x0de00000) == 0x01a00000)) ||
        (top >= 0xf2 && top <= 0xf5))
        return 0;
    return -2;
}

static bool looks_like_thumb(const struct sweeper *sweeper, uint64_t address, bool was_thumb)
{
    struct code_position position = {.address = address};
    struct instruction instruction;
    int score = was_thumb ? -3 : 3;
    uint32_t word;

    for (unsigned i = 0; i < WORDS_TO_JUDGE; i++) {
        if (!code_fetch32(sweeper->code, position.address, &word) ||
            !instruction_next(sweeper->code, &position, &instruction))
            return true;
        score += arm_likeness(word);
        /* A jump may be any Thumb halfword, but a return is unmistakable. */
        if (!instruction_falls_through(&instruction) && instruction.flow != FLOW_JUMP)
            return score + (word == 0xe12fff1e ? 4 : 0) <= 0;
        if (!instruction_falls_through(&instruction) && (!was_thumb || i >= 2))
            break;
    }
    return score <= 0;
}

/* The mode of a run of code that starts at an address. */
static bool choose_mode(const struct sweeper *sweeper, uint64_t address, bool was_thumb)
{
    unsigned marks = *linear_sweep_mark(sweeper->sweep, address);
    char said = image_mapping_symbol(sweeper->code->image, address);

    if (said == 'a' || said == 't')
        return said == 't';
    if (address & 2 || marks & MARK_CALLED)
        return address & 2 || marks & MARK_MODE_BIT;
    return address <= sweeper->reach ? was_thumb : looks_like_thumb(sweeper, address, was_thumb);
}

/* A call may never return, and the next function be in the other mode. Its PUSH gives it away. */
static bool pushes_in_other_mode(const struct sweeper *sweeper, uint64_t address, bool is_thumb)
{
    uint32_t bits;

    if (is_thumb)
        return code_fetch32(sweeper->code, address, &bits) && (bits & 0xffffe000) == 0xe92d4000;
    return code_fetch16(sweeper->code, address, &bits) && bits >> 8 == 0xb5;
}

static bool may_change_mode(const struct sweeper *sweeper, uint64_t address, bool is_thumb,
                            unsigned pending)
{
    unsigned marks = *linear_sweep_mark(sweeper->sweep, address);

    if (sweeper->code->image->cpu != CPU_ARM || !pending || marks & MARK_DATA)
        return false;
    return pending == MARK_AFTER_JUMP || marks & MARK_CALLED ||
           pushes_in_other_mode(sweeper, address, is_thumb);
}

static void reach_to(struct sweeper *sweeper, uint64_t address, uint64_t target)
{
    if (target - address < BRANCH_REACH_TRUSTED && target > sweeper->reach)
        sweeper->reach = target;
}

static void note_instruction(struct sweeper *sweeper, uint64_t address,
                             const struct instruction *instruction)
{
    struct code *code = sweeper->code;
    uint64_t target = code_strip_mode(code, instruction->target);

    mark_data(sweeper->sweep, instruction->literal, instruction->literal_size);
    if ((instruction->flow == FLOW_CALL && target) || instruction_is_switch_call(instruction)) {
        bool is_thumb = target > address && instruction->target != target;

        mark(sweeper->sweep, target, MARK_CALLED | (is_thumb ? MARK_MODE_BIT : 0));
    }
    if (instruction->flow == FLOW_TABLE) {
        struct jump_table_reader reader = jump_table_start(code, instruction, address);

        while (jump_table_next(code, &reader, &target))
            reach_to(sweeper, address, target);
        mark_data(sweeper->sweep, reader.table.start, reader.at - reader.table.start);
    } else if (target && instruction->flow != FLOW_CALL && instruction_falls_through(instruction)) {
        reach_to(sweeper, address, target);
    }
}

static void sweep_all(struct sweeper *sweeper, bool is_thumb)
{
    struct linear_sweep *sweep = sweeper->sweep;
    struct instruction instruction;
    unsigned pending = MARK_AFTER_JUMP, if_then = 0;

    for (uint64_t address = sweep->range.start; address < sweep->range.end;) {
        uint8_t *marks = linear_sweep_mark(sweep, address);
        struct code_position position = {address | is_thumb, if_then};
        bool is_valid =
            !(*marks & MARK_DATA) && instruction_next(sweeper->code, &position, &instruction);

        if (may_change_mode(sweeper, address, is_thumb, pending) &&
            !(is_valid && instruction.is_padding) &&
            choose_mode(sweeper, address, is_thumb) != is_thumb) {
            is_thumb = !is_thumb;
            position = (struct code_position){.address = address | is_thumb};
            is_valid = instruction_next(sweeper->code, &position, &instruction);
        }
        *marks = (*marks & ~MARK_MODE_BIT) | (is_thumb ? MARK_MODE_BIT : 0);
        if_then = is_valid ? position.if_then : 0;
        if (!is_valid) {
            pending = MARK_AFTER_JUMP;
            address += sweeper->code->image->cpu == CPU_ARM && !is_thumb && !(address & 2)
                           ? 4
                           : sweep->unit;
            continue;
        }
        *marks |= MARK_INSTRUCTION;
        if (!pending || !instruction.is_padding || *marks & MARK_CALLED) {
            *marks |= pending;
            note_instruction(sweeper, address, &instruction);
            pending = !instruction_falls_through(&instruction) ? MARK_AFTER_JUMP
                      : instruction.flow == FLOW_CALL          ? MARK_AFTER_CALL
                                                               : 0;
        }
        address += instruction.size;
    }
}

/* The section of code around an address or, in a file without sections, the segment. */
static struct address_range code_around(const struct code *code, uint64_t address)
{
    static const char *const names[] = {".text", ".plt", ".init", ".fini"};
    const struct image_segment *segment = image_segment_at(code->image, address);
    struct address_range range;

    if (!segment || !(segment->flags & PF_X))
        return (struct address_range){0};
    range = (struct address_range){segment->range.address,
                                   segment->range.address + segment->range.size};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct image_range section;
        uint64_t edges[2];

        if (!image_section(code->image, names[i], &section))
            continue;
        edges[0] = section.address;
        edges[1] = section.address + section.size;
        for (size_t j = 0; j < COUNT_OF(edges); j++)
            if (range_holds(range, edges[j]))
                *(edges[j] <= address ? &range.start : &range.end) = edges[j];
    }
    return range;
}

struct linear_sweep *linear_sweep_find(struct code *code, uint64_t address)
{
    struct address_range range = code_around(code, address);
    unsigned unit = code->cpu->alignment;
    const struct symbol *before, *after;
    struct linear_sweep *sweep;

    object_neighbours(code->object, address, &before, &after);
    if (before && before->start + before->size > range.start)
        range.start = before->start + before->size;
    if (after && after->start < range.end)
        range.end = after->start;
    range.start += (0 - range.start) % unit;
    if (!range_holds(range, address))
        return NULL;
    sweep = table_get(&code->sweeps, range.start);
    if (sweep)
        return range_holds(sweep->range, address) ? sweep : NULL;
    sweep = arena_new(&code->arena, struct linear_sweep);
    *sweep = (struct linear_sweep){range, unit,
                                   arena_alloc(&code->arena, (range.end - range.start) / unit + 1)};
    table_add(&code->sweeps, range.start, sweep);
    mark(sweep, code_strip_mode(code, code->image->entry),
         MARK_CALLED | ((code->image->entry & code->cpu->has_mode_bit) ? MARK_MODE_BIT : 0));
    sweep_all(&(struct sweeper){code, sweep, 0},
              code->image->cpu == CPU_ARM && (before ? before->mode_bit : code->image->entry & 1));
    return sweep;
}
