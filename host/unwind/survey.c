#include "host/unwind/survey.h"

#include <elf.h>

#include "host/base/memory.h"

enum { WORDS_TO_JUDGE = 12, BRANCH_REACH_TRUSTED = 4096 };

struct sweep {
    struct code *code;
    struct survey *survey;
    uint64_t reach; /* The furthest that a branch has led, in the mode of the sweep. */
};

static void mark(struct survey *survey, uint64_t address, unsigned marks)
{
    if (extent_holds(survey->extent, address))
        *survey_mark(survey, address) |= marks;
}

static void mark_data(struct survey *survey, uint64_t start, uint64_t size)
{
    for (uint64_t offset = 0; offset < size; offset += survey->unit)
        mark(survey, start + offset, MARK_DATA);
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

static bool looks_like_thumb(const struct sweep *sweep, uint64_t address, bool was_thumb)
{
    struct position position = {.address = address};
    struct instruction instruction;
    int score = was_thumb ? -3 : 3;
    uint32_t word;

    for (unsigned i = 0; i < WORDS_TO_JUDGE; i++) {
        if (!code_fetch32(sweep->code, position.address, &word) ||
            !instruction_next(sweep->code, &position, &instruction))
            return true;
        score += arm_likeness(word);
        /* A jump may be any Thumb halfword, but a return is unmistakable. */
        if (instruction_ends_run(&instruction) && instruction.flow != FLOW_JUMP)
            return score + (word == 0xe12fff1e ? 4 : 0) <= 0;
        if (instruction_ends_run(&instruction) && (!was_thumb || i >= 2))
            break;
    }
    return score <= 0;
}

/* The mode of a run of code that starts at an address. */
static bool choose_mode(const struct sweep *sweep, uint64_t address, bool was_thumb)
{
    unsigned marks = *survey_mark(sweep->survey, address);
    char said = image_arm_mode(sweep->code->image, address);

    if (said == 'a' || said == 't')
        return said == 't';
    if (address & 2 || marks & MARK_CALLED)
        return address & 2 || marks & MARK_THUMB;
    return address <= sweep->reach ? was_thumb : looks_like_thumb(sweep, address, was_thumb);
}

/* A call may never return, and the next function be in the other mode. Its PUSH gives it away. */
static bool pushes_in_other_mode(const struct sweep *sweep, uint64_t address, bool is_thumb)
{
    uint32_t bits;

    if (is_thumb)
        return code_fetch32(sweep->code, address, &bits) && (bits & 0xffffe000) == 0xe92d4000;
    return code_fetch16(sweep->code, address, &bits) && bits >> 8 == 0xb5;
}

static bool may_change_mode(const struct sweep *sweep, uint64_t address, bool is_thumb,
                            unsigned pending)
{
    unsigned marks = *survey_mark(sweep->survey, address);

    if (sweep->code->image->cpu != CPU_ARM || !pending || marks & MARK_DATA)
        return false;
    return pending == MARK_RUN || marks & MARK_CALLED ||
           pushes_in_other_mode(sweep, address, is_thumb);
}

static void reach_to(struct sweep *sweep, uint64_t address, uint64_t target)
{
    if (target - address < BRANCH_REACH_TRUSTED && target > sweep->reach)
        sweep->reach = target;
}

static void note_instruction(struct sweep *sweep, uint64_t address,
                             const struct instruction *instruction)
{
    struct code *code = sweep->code;
    uint64_t target = code_plain(code, instruction->target);

    mark_data(sweep->survey, instruction->literal, instruction->literal_size);
    if ((instruction->flow == FLOW_CALL && target) || instruction_is_switch_call(instruction)) {
        bool is_thumb = target > address && instruction->target != target;

        mark(sweep->survey, target, MARK_CALLED | (is_thumb ? MARK_THUMB : 0));
    }
    if (instruction->flow == FLOW_TABLE) {
        struct table_reader reader = table_reader_start(code, instruction, address);

        while (table_reader_next(code, &reader, &target))
            reach_to(sweep, address, target);
        mark_data(sweep->survey, reader.table.start, reader.at - reader.table.start);
    } else if (target && instruction->flow != FLOW_CALL && !instruction_ends_run(instruction)) {
        reach_to(sweep, address, target);
    }
}

static void sweep_all(struct sweep *sweep, bool is_thumb)
{
    struct survey *survey = sweep->survey;
    struct instruction instruction;
    unsigned pending = MARK_RUN, if_then = 0;

    for (uint64_t address = survey->extent.start; address < survey->extent.end;) {
        uint8_t *marks = survey_mark(survey, address);
        struct position position = {address | is_thumb, if_then};
        bool is_valid =
            !(*marks & MARK_DATA) && instruction_next(sweep->code, &position, &instruction);

        if (may_change_mode(sweep, address, is_thumb, pending) &&
            !(is_valid && instruction.is_padding) &&
            choose_mode(sweep, address, is_thumb) != is_thumb) {
            is_thumb = !is_thumb;
            position = (struct position){.address = address | is_thumb};
            is_valid = instruction_next(sweep->code, &position, &instruction);
        }
        *marks = (*marks & ~MARK_THUMB) | (is_thumb ? MARK_THUMB : 0);
        if_then = is_valid ? position.if_then : 0;
        if (!is_valid) {
            pending = MARK_RUN;
            address += sweep->code->image->cpu == CPU_ARM && !is_thumb && !(address & 2)
                           ? 4
                           : survey->unit;
            continue;
        }
        *marks |= MARK_INSTRUCTION;
        if (!pending || !instruction.is_padding || *marks & MARK_CALLED) {
            *marks |= pending;
            note_instruction(sweep, address, &instruction);
            pending = instruction_ends_run(&instruction) ? MARK_RUN
                      : instruction.flow == FLOW_CALL    ? MARK_AFTER_CALL
                                                         : 0;
        }
        address += instruction.size;
    }
}

/* The section of code around an address or, in a file without sections, the segment. */
static struct extent code_around(const struct code *code, uint64_t address)
{
    static const char *const names[] = {".text", ".plt", ".init", ".fini"};
    const struct image_segment *segment = image_segment_at(code->image, address);
    struct extent extent;

    if (!segment || !(segment->flags & PF_X))
        return (struct extent){0};
    extent = (struct extent){segment->range.address, segment->range.address + segment->range.size};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct image_range section;
        uint64_t edges[2];

        if (!image_section(code->image, names[i], &section))
            continue;
        edges[0] = section.address;
        edges[1] = section.address + section.size;
        for (size_t j = 0; j < COUNT_OF(edges); j++)
            if (extent_holds(extent, edges[j]))
                *(edges[j] <= address ? &extent.start : &extent.end) = edges[j];
    }
    return extent;
}

struct survey *survey_find(struct code *code, uint64_t address)
{
    struct extent extent = code_around(code, address);
    unsigned unit = code->cpu->alignment;
    const struct symbol *before, *after;
    struct survey *survey;

    object_neighbours(code->object, address, &before, &after);
    if (before && before->start + before->size > extent.start)
        extent.start = before->start + before->size;
    if (after && after->start < extent.end)
        extent.end = after->start;
    extent.start += (0 - extent.start) % unit;
    if (!extent_holds(extent, address))
        return NULL;
    survey = table_get(&code->surveys, extent.start);
    if (survey)
        return extent_holds(survey->extent, address) ? survey : NULL;
    survey = arena_new(&code->arena, struct survey);
    *survey = (struct survey){extent, unit,
                              arena_alloc(&code->arena, (extent.end - extent.start) / unit + 1)};
    table_add(&code->surveys, extent.start, survey);
    mark(survey, code_plain(code, code->image->entry),
         MARK_CALLED | ((code->image->entry & code->cpu->has_mode_bit) ? MARK_THUMB : 0));
    sweep_all(&(struct sweep){code, survey, 0},
              code->image->cpu == CPU_ARM && (before ? before->thumb : code->image->entry & 1));
    return survey;
}
