#include "host/unwind/code_analysis/instruction.h"

enum { TABLE_SIZE_MAX = 1 << 14, CASE_DISTANCE_MAX = 1 << 18 };

bool instruction_next(const struct code *code, struct code_position *position,
                      struct instruction *instruction)
{
    unsigned predication = position->predication;

    instruction->flow = FLOW_NEXT;
    instruction->condition = CONDITION_ALWAYS;
    instruction->predication = instruction->literal_size = instruction->operation_count = 0;
    instruction->is_padding = instruction->is_millicode = instruction->is_thunk_call = false;
    instruction->target = instruction->popped = 0;
    if (!code->cpu->decode(code, position->address, instruction))
        return false;
    if (code->word_size == 4)
        instruction->target = (uint32_t)instruction->target;
    position->address += instruction->size;
    position->predication = instruction->predication;
    if (predication)
        position->predication = code->cpu->apply_predication(predication, instruction);
    return true;
}

struct jump_table_reader jump_table_start(const struct code *code, const struct instruction *jump,
                                          uint64_t address)
{
    const struct jump_table *table = &jump->table;
    unsigned size = table->count ? table->count * table->entry_size : TABLE_SIZE_MAX;

    return (struct jump_table_reader){*table, table->start, table->start + size,
                                      address & code->cpu->has_mode_bit};
}

bool jump_table_next(const struct code *code, struct jump_table_reader *reader, uint64_t *target)
{
    const struct jump_table *table = &reader->table;
    uint64_t after = reader->at + table->entry_size, sign = BIT(8 * table->entry_size - 1), entry;

    if (after > reader->end || !code_read(code, reader->at, table->entry_size, &entry) ||
        (table->has_mode_bits && !(entry & 1)))
        return false;
    if (table->is_signed)
        entry = (entry ^ sign) - sign;
    entry = code_strip_mode(code, (uint32_t)(table->base + (entry << table->shift)));
    /* A case lies near the table, on either side, and not among the entries read so far. */
    if (entry - table->start + CASE_DISTANCE_MAX > 2 * CASE_DISTANCE_MAX ||
        (entry >= table->start && entry < after))
        return false;
    if (entry >= after && entry < reader->end)
        reader->end = entry;
    reader->at = after;
    *target = entry | reader->mode;
    return true;
}

bool instruction_call_before(const struct code *code, uint64_t address, struct instruction *call)
{
    const struct unwind_cpu *cpu = code->cpu;
    bool found = false;
    struct instruction tried;

    /* The last bytes of a direct call may also decode as a short indirect one, so prefer a direct
     * call. */
    for (unsigned size = cpu->alignment; size <= cpu->longest_call; size += cpu->alignment) {
        struct code_position position = {.address = address - size};

        if (instruction_next(code, &position, &tried) && tried.size == size &&
            (tried.flow == FLOW_CALL || tried.is_millicode || instruction_is_switch_call(&tried)) &&
            (!tried.target || code_bytes(code, code_strip_mode(code, tried.target), 1))) {
            *call = tried;
            found = true;
            if (tried.target)
                break;
        }
    }
    return found;
}

static bool is_syscall(const struct code *code, uint64_t address)
{
    struct code_position position = {.address = address};
    struct instruction instruction;

    return instruction_next(code, &position, &instruction) && instruction.flow == FLOW_SYSCALL;
}

/* The kernel moves the saved PC past the instruction, and back to restart it. */
bool instruction_is_at_syscall(const struct code *code, uint64_t address)
{
    const struct unwind_cpu *cpu = code->cpu;
    unsigned size = address & 1 ? 0 : cpu->size_without_mode_bit;

    return is_syscall(code, address) || is_syscall(code, address - (size ? size : cpu->alignment));
}
