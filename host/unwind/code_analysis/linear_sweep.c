#include "host/unwind/code_analysis/linear_sweep.h"

#include <elf.h>

#include "host/base/memory.h"
#include "host/symbols/image_parts.h"

/* A longer branch may be a tail call, or data that decodes as a branch. */
enum { BRANCH_REACH_TRUSTED = 4096 };

struct sweeper {
    struct code *code;
    struct linear_sweep *sweep;
    uint64_t reach; /* The furthest target of a short forward branch so far. */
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

static bool changes_mode(const struct sweeper *sweeper, uint64_t address, bool mode,
                         unsigned pending)
{
    const struct code *code = sweeper->code;
    struct sweep_point point = {
        .address = address,
        .marks = *linear_sweep_mark(sweeper->sweep, address) | (pending & MARK_AFTER_JUMP),
        .mode = mode,
        .is_spanned = address <= sweeper->reach,
    };

    return code->cpu->sweep_mode && code->cpu->sweep_mode(code, &point) != mode;
}

/* How far to move past bytes that are no instruction. */
static unsigned invalid_size(const struct unwind_cpu *cpu, uint64_t address, bool mode)
{
    unsigned size = cpu->size_without_mode_bit;

    return size && !mode && address % size == 0 ? size : cpu->alignment;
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
        /* The mode is for when the sweep gets there. Code behind it has its mode already. */
        bool mode = target > address && instruction->target != target;

        mark(sweeper->sweep, target, MARK_CALLED | (mode ? MARK_MODE_BIT : 0));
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

/* `pending` is the mark for the next instruction that isn't padding, after a jump or a call. Only
 * there can a function start, or the mode change. */
static void sweep_all(struct sweeper *sweeper, bool mode)
{
    struct linear_sweep *sweep = sweeper->sweep;
    const struct unwind_cpu *cpu = sweeper->code->cpu;
    struct instruction instruction;
    unsigned pending = MARK_AFTER_JUMP, predication = 0;

    for (uint64_t address = sweep->range.start; address < sweep->range.end;) {
        uint8_t *marks = linear_sweep_mark(sweep, address);
        struct code_position position = {address | mode, predication};
        bool is_valid =
            !(*marks & MARK_DATA) && instruction_next(sweeper->code, &position, &instruction);

        if (pending && !(*marks & MARK_DATA) && !(is_valid && instruction.is_padding) &&
            changes_mode(sweeper, address, mode, pending)) {
            mode = !mode;
            position = (struct code_position){.address = address | mode};
            is_valid = instruction_next(sweeper->code, &position, &instruction);
        }
        *marks = (*marks & ~MARK_MODE_BIT) | (mode ? MARK_MODE_BIT : 0);
        predication = is_valid ? position.predication : 0;
        if (!is_valid) {
            pending = MARK_AFTER_JUMP;
            address += invalid_size(cpu, address, mode);
            continue;
        }
        *marks |= MARK_INSTRUCTION;
        if (pending && cpu->is_function_entry &&
            cpu->is_function_entry(sweeper->code, address | mode))
            *marks |= MARK_CALLED;
        if (!pending || !instruction.is_padding || *marks & MARK_CALLED) {
            *marks |= pending;
            note_instruction(sweeper, address, &instruction);
            pending = !instruction_falls_through(&instruction)  ? MARK_AFTER_JUMP
                      : instruction_enters_callee(&instruction) ? MARK_AFTER_CALL
                                                                : 0;
        }
        address += instruction.size;
    }
}

/* Narrows a range to the side of an edge that an address is on. */
static void cut_at(struct address_range *range, uint64_t edge, uint64_t address)
{
    if (range_holds(*range, edge))
        *(edge <= address ? &range->start : &range->end) = edge;
}

/* The loader's tables may share a segment with the code, and so may constants. Read as code they
 * would seem to branch into it, or to load from it. _init() and _fini() are its first and last
 * functions, where a file has them. */
static void cut_at_loader_tables(const struct code *code, struct address_range *range,
                                 uint64_t address)
{
    static const struct {
        unsigned start, size;
    } tables[] = {
        {DT_STRTAB, DT_STRSZ}, {DT_REL, DT_RELSZ}, {DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
    const struct image *image = code->image;

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        cut_at(range, image_dynamic(image, tables[i].start) + image_dynamic(image, tables[i].size),
               address);
    for (size_t i = 0; i < image->segment_count; i++) {
        struct image_range part = image->segments[i].range;

        if (image->segments[i].type != PT_LOAD && part.size)
            cut_at(range, part.address + part.size, address);
    }
    cut_at(range, code_strip_mode(code, image_dynamic(image, DT_INIT)), address);
    cut_at(range, code_strip_mode(code, image_dynamic(image, DT_FINI)), address);
}

/* The section of code around an address or, in a file without sections, that part of the segment.
 */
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

        if (!image_section(code->image, names[i], &section))
            continue;
        cut_at(&range, section.address, address);
        cut_at(&range, section.address + section.size, address);
    }
    cut_at_loader_tables(code, &range, address);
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
              code->cpu->sweep_mode && (before ? before->mode_bit : code->image->entry & 1));
    return sweep;
}

bool linear_sweep_mode_at(struct code *code, uint64_t address)
{
    const struct linear_sweep *sweep = linear_sweep_find(code, address);

    if (!sweep)
        return code->image->entry & 1;
    /* The later parts of what the sweep took for one instruction have no marks of their own. */
    for (unsigned back = sweep->unit; back < code->cpu->longest_call; back += sweep->unit)
        if (!*linear_sweep_mark(sweep, address) && address > sweep->range.start)
            address -= sweep->unit;
    return *linear_sweep_mark(sweep, address) & MARK_MODE_BIT;
}
