#include "host/symbols/line_table.h"

#include "host/base/memory.h"
#include "host/base/rank.h"

/* DW_LNS_* and DW_LNE_*, as far as they change an address, a file or a line. */
enum {
    OPCODE_EXTENDED,
    OPCODE_COPY,
    OPCODE_ADVANCE_PC,
    OPCODE_ADVANCE_LINE,
    OPCODE_SET_FILE,
    OPCODE_CONST_ADD_PC = 8,
    OPCODE_FIXED_ADVANCE_PC,
    OPCODE_LAST = 255,
};
enum { EXTENDED_END_SEQUENCE = 1, EXTENDED_SET_ADDRESS };

struct line_program {
    struct cursor opcodes;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts; /* Of the standard opcodes, from 1 on. */

    struct line_table *table;
    line_table_code_fn *is_code;
    const void *context;
    struct line_row row;
    size_t first_row; /* Of the open sequence. */
};

static bool read_header(struct line_program *program, struct cursor in)
{
    uint64_t length = cursor_u32(&in);
    unsigned offset_size = length == UINT32_MAX ? 8 : 4;
    struct cursor unit = cursor_slice(&in, offset_size == 8 ? cursor_u64(&in) : length);
    unsigned version = cursor_u16(&unit);

    if (version >= 5)
        cursor_take(&unit, 2); /* The sizes of an address and of a segment. */

    struct cursor header = cursor_slice(&unit, cursor_word(&unit, offset_size));

    program->opcodes = unit;
    program->instruction_size = cursor_u8(&header);
    if (version >= 4)
        cursor_u8(&header); /* Operations in an instruction, which is 1 on all our CPUs. */
    cursor_u8(&header);     /* Whether rows start as statements. */
    program->line_base = (int8_t)cursor_u8(&header);
    program->line_range = cursor_u8(&header);
    program->opcode_base = cursor_u8(&header);
    program->operand_counts = cursor_take(&header, program->opcode_base - 1U);
    return !unit.failed && !header.failed && version >= 2 && version <= 5 && program->line_range;
}

static void start_sequence(struct line_program *program)
{
    program->row = (struct line_row){.file = 1, .line = 1};
    program->first_row = program->table->rows.count;
}

/* Of several rows for one address, the last counts. */
static void add_row(struct line_program *program)
{
    struct line_table *table = program->table;

    if (table->rows.count > program->first_row &&
        vec_last(&table->rows)->address == program->row.address)
        table->rows.count--;
    vec_push(&table->rows, program->row);
}

static void end_sequence(struct line_program *program)
{
    struct line_table *table = program->table;
    size_t count = table->rows.count - program->first_row;
    uint64_t start = count ? table->rows.items[program->first_row].address : 0;

    if (count && program->is_code(program->context, start)) {
        if (start < program->row.address)
            vec_push(&table->sequences, (struct line_sequence){start, program->row.address,
                                                               program->first_row, count});
    } else {
        if (count && program->row.address > table->dropped_end)
            table->dropped_end = program->row.address;
        table->rows.count = program->first_row;
    }
    start_sequence(program);
}

static void run_extended(struct line_program *program)
{
    struct cursor operands = cursor_slice(&program->opcodes, cursor_uleb(&program->opcodes));
    unsigned opcode = cursor_u8(&operands);

    if (opcode == EXTENDED_END_SEQUENCE)
        end_sequence(program);
    else if (opcode == EXTENDED_SET_ADDRESS)
        program->row.address = cursor_word(&operands, cursor_left(&operands) == 8 ? 8 : 4);
}

static uint64_t special_advance(const struct line_program *program, unsigned opcode)
{
    uint64_t instructions = (opcode - program->opcode_base) / program->line_range;

    return instructions * program->instruction_size;
}

static void run_standard(struct line_program *program, unsigned opcode)
{
    struct cursor *in = &program->opcodes;
    struct line_row *row = &program->row;

    switch (opcode) {
    case OPCODE_EXTENDED:
        run_extended(program);
        break;
    case OPCODE_COPY:
        add_row(program);
        break;
    case OPCODE_ADVANCE_PC:
        row->address += cursor_uleb(in) * program->instruction_size;
        break;
    case OPCODE_ADVANCE_LINE:
        row->line += (uint32_t)cursor_sleb(in);
        break;
    case OPCODE_SET_FILE:
        row->file = (uint32_t)cursor_uleb(in);
        break;
    case OPCODE_CONST_ADD_PC:
        row->address += special_advance(program, OPCODE_LAST);
        break;
    case OPCODE_FIXED_ADVANCE_PC:
        row->address += cursor_u16(in);
        break;
    default:
        for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
            cursor_uleb(in);
    }
}

static void run_special(struct line_program *program, unsigned opcode)
{
    int lines = program->line_base + (int)(opcode - program->opcode_base) % program->line_range;

    program->row.address += special_advance(program, opcode);
    program->row.line += (uint32_t)lines;
    add_row(program);
}

static int compare_sequences(const void *left, const void *right)
{
    const struct line_sequence *a = left, *b = right;

    if (a->start != b->start)
        return a->start > b->start ? 1 : -1;
    /* Where a linker folded equal functions into one, it kept the first. */
    return (a->first_row < b->first_row) - (a->first_row > b->first_row);
}

void line_table_read(struct line_table *table, struct cursor in, line_table_code_fn *is_code,
                     const void *context)
{
    struct line_program program = {.table = table, .is_code = is_code, .context = context};

    if (!read_header(&program, in))
        return;
    start_sequence(&program);
    while (cursor_left(&program.opcodes)) {
        unsigned opcode = cursor_u8(&program.opcodes);

        if (opcode >= program.opcode_base)
            run_special(&program, opcode);
        else
            run_standard(&program, opcode);
    }
    vec_sort(&table->sequences, compare_sequences);
}

void line_table_deinit(struct line_table *table)
{
    vec_deinit(&table->rows);
    vec_deinit(&table->sequences);
}

static const struct line_sequence *find_sequence(const struct line_table *table, uint64_t address)
{
    const struct line_sequence *sequences = table->sequences.items;
    size_t rank = vec_rank(&table->sequences, address);

    return rank && address < sequences[rank - 1].end ? &sequences[rank - 1] : NULL;
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
    const struct line_sequence *sequence = find_sequence(table, address);

    if (!sequence)
        return NULL;

    const struct line_row *rows = table->rows.items + sequence->first_row;
    size_t rank = rank_by_key(rows, sequence->row_count, sizeof *rows, address);

    return rank ? &rows[rank - 1] : NULL;
}
