/* Runs a CFI program up to an address. */
#include "host/unwind/core/cfi.h"

enum {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_NEGATE_RA_STATE,
    CFA_GNU_ARGS_SIZE,
    CFA_GNU_NEGATIVE_OFFSET_EXTENDED,
    /* These three hold an operand in their low six bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

/* Two more columns: for a return address that is in no register, and for the registers that we
 * ignore. */
enum { COLUMN_RETURN = REGISTERS, COLUMN_IGNORED, COLUMNS };
enum { REMEMBERED_MAX = 8 };

struct cfi_row {
    struct register_location cfa;
    uint64_t set; /* A bit for each column that an instruction has set. The others are unwritten. */
    struct register_location columns[COLUMNS];
};

struct cfi_interpreter {
    const struct unwind_cpu *cpu;
    const struct cfi_entry *entry;
    struct cursor program;
    uint64_t row_address;
    struct cfi_row row, initial, remembered[REMEMBERED_MAX];
    unsigned depth;
};

/* Nearly all operands have one byte. */
static inline uint64_t take_uleb(struct cursor *program)
{
    return cursor_left(program) && *program->at < 0x80 ? *program->at++ : cursor_uleb(program);
}

static inline struct register_location unchanged(unsigned column)
{
    return column < REGISTERS ? location_value(column, 0) : (struct register_location){0};
}

static inline struct register_location row_column(const struct cfi_row *row, unsigned column)
{
    return row->set & BIT(column) ? row->columns[column] : unchanged(column);
}

static void copy_row(struct cfi_row *to, const struct cfi_row *from)
{
    to->cfa = from->cfa;
    to->set = from->set;
    for (uint64_t left = from->set; left; left &= left - 1)
        to->columns[__builtin_ctzll(left)] = from->columns[__builtin_ctzll(left)];
}

static inline unsigned column_of(const struct cfi_interpreter *cfi, uint64_t dwarf)
{
    unsigned number = unwind_cpu_register(cfi->cpu, dwarf);

    if (number != REGISTER_NONE)
        return number;
    return dwarf == cfi->entry->return_column ? COLUMN_RETURN : COLUMN_IGNORED;
}

static struct register_location in_register(const struct cfi_interpreter *cfi, uint64_t dwarf,
                                            int64_t offset)
{
    unsigned number = unwind_cpu_register(cfi->cpu, dwarf);

    return number == REGISTER_NONE ? (struct register_location){0} : location_value(number, offset);
}

static int64_t factored(const struct cfi_interpreter *cfi, uint64_t offset)
{
    return (int64_t)(offset * (uint64_t)cfi->entry->data_factor);
}

static struct register_location read_expression(struct cfi_interpreter *cfi,
                                                enum location_kind kind)
{
    uint64_t length = take_uleb(&cfi->program);

    return (struct register_location){
        .kind = kind, .offset = (int32_t)length, .expression = cursor_take(&cfi->program, length)};
}

/* For the instructions whose first operand is a register. */
static struct register_location read_location(struct cfi_interpreter *cfi, unsigned opcode,
                                              unsigned column)
{
    struct cursor *program = &cfi->program;

    switch (opcode) {
    case CFA_OFFSET_EXTENDED:
        return location_memory(REGISTER_CFA, factored(cfi, take_uleb(program)));
    case CFA_OFFSET_EXTENDED_SF:
        return location_memory(REGISTER_CFA, factored(cfi, cursor_sleb(program)));
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        return location_memory(REGISTER_CFA, factored(cfi, 0 - take_uleb(program)));
    case CFA_VAL_OFFSET:
        return location_value(REGISTER_CFA, factored(cfi, take_uleb(program)));
    case CFA_VAL_OFFSET_SF:
        return location_value(REGISTER_CFA, factored(cfi, cursor_sleb(program)));
    case CFA_RESTORE_EXTENDED:
        return row_column(&cfi->initial, column);
    case CFA_SAME_VALUE:
        return unchanged(column);
    case CFA_REGISTER:
        return in_register(cfi, take_uleb(program), 0);
    case CFA_EXPRESSION:
        return read_expression(cfi, LOCATION_EXPRESSION_MEMORY);
    case CFA_VAL_EXPRESSION:
        return read_expression(cfi, LOCATION_EXPRESSION_VALUE);
    case CFA_UNDEFINED:
        return (struct register_location){0};
    default:
        cursor_fail(program);
        return (struct register_location){0};
    }
}

static void set_column(struct cfi_interpreter *cfi, unsigned opcode, uint64_t dwarf)
{
    unsigned column = column_of(cfi, dwarf);

    cfi->row.columns[column] = read_location(cfi, opcode, column);
    cfi->row.set |= BIT(column);
}

static void define_cfa(struct cfi_interpreter *cfi, unsigned opcode)
{
    struct cursor *program = &cfi->program;
    struct register_location *cfa = &cfi->row.cfa;
    bool is_signed = opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_OFFSET_SF;

    if (opcode != CFA_DEF_CFA_OFFSET && opcode != CFA_DEF_CFA_OFFSET_SF)
        *cfa = in_register(cfi, take_uleb(program), cfa->expression ? 0 : cfa->offset);
    else if (cfa->expression)
        *cfa = (struct register_location){0};
    if (opcode != CFA_DEF_CFA_REGISTER)
        cfa->offset = is_signed ? factored(cfi, cursor_sleb(program)) : (int64_t)take_uleb(program);
}

static void step_extended(struct cfi_interpreter *cfi, unsigned opcode)
{
    struct cursor *program = &cfi->program;

    switch (opcode) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: /* Every return address has its signature cleared. */
    case CFA_NEGATE_RA_STATE_WITH_PC:
        break;
    case CFA_GNU_ARGS_SIZE:
        take_uleb(program);
        break;
    case CFA_SET_LOC:
        cfi->row_address =
            cfi_read_address(cfi->entry->table, program, cfi->entry->address_encoding);
        break;
    case CFA_ADVANCE_LOC1:
        cfi->row_address += cursor_u8(program) * cfi->entry->code_factor;
        break;
    case CFA_ADVANCE_LOC2:
        cfi->row_address += cursor_u16(program) * cfi->entry->code_factor;
        break;
    case CFA_ADVANCE_LOC4:
        cfi->row_address += cursor_u32(program) * cfi->entry->code_factor;
        break;
    case CFA_REMEMBER_STATE:
        if (cfi->depth == REMEMBERED_MAX)
            cursor_fail(program);
        else
            copy_row(&cfi->remembered[cfi->depth++], &cfi->row);
        break;
    case CFA_RESTORE_STATE:
        if (cfi->depth == 0)
            cursor_fail(program);
        else
            copy_row(&cfi->row, &cfi->remembered[--cfi->depth]);
        break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
        define_cfa(cfi, opcode);
        break;
    case CFA_DEF_CFA_EXPRESSION:
        cfi->row.cfa = read_expression(cfi, LOCATION_EXPRESSION_VALUE);
        break;
    default:
        set_column(cfi, opcode, take_uleb(program));
    }
}

static bool run_program(struct cfi_interpreter *cfi, struct cursor program, uint64_t address)
{
    cfi->program = program;
    while (cursor_left(&cfi->program) && cfi->row_address <= address) {
        unsigned opcode = cursor_u8(&cfi->program), operand = opcode & 0x3f;

        if (opcode >= CFA_RESTORE)
            set_column(cfi, CFA_RESTORE_EXTENDED, operand);
        else if (opcode >= CFA_OFFSET)
            set_column(cfi, CFA_OFFSET_EXTENDED, operand);
        else if (opcode >= CFA_ADVANCE_LOC)
            cfi->row_address += operand * cfi->entry->code_factor;
        else
            step_extended(cfi, opcode);
    }
    return !cfi->program.failed;
}

static bool make_rule(const struct cfi_interpreter *cfi, struct unwind_rule *rule)
{
    unsigned return_column = column_of(cfi, cfi->entry->return_column);

    rule_init(rule, METHOD_CFI);
    rule->signal = cfi->entry->signal;
    rule->cfa = cfi->row.cfa;
    rule->return_address = row_column(&cfi->row, return_column);
    rule->outermost = rule->return_address.kind == LOCATION_UNKNOWN;
    for (uint64_t left = cfi->row.set & (BIT(REGISTERS) - 1); left; left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctzll(left);
        struct register_location same = location_value(number, 0);

        if (number != return_column && !location_equal(&cfi->row.columns[number], &same))
            rule_save(rule, number, cfi->row.columns[number]);
    }
    return rule->outermost || rule->cfa.kind != LOCATION_UNKNOWN;
}

bool cfi_rule(struct code *code, uint64_t address, struct unwind_rule *rule)
{
    struct cfi_entry entry;
    struct cfi_interpreter cfi;

    if (!cfi_find(code, address, &entry))
        return false;
    cfi.cpu = code->cpu;
    cfi.entry = &entry;
    cfi.row_address = code_strip_mode(code, entry.range.start);
    cfi.depth = 0;
    cfi.row.cfa = (struct register_location){0};
    cfi.row.set = cfi.initial.set = 0;
    if (!run_program(&cfi, entry.initial_program, address))
        return false;
    copy_row(&cfi.initial, &cfi.row);
    return run_program(&cfi, entry.program, address) && make_rule(&cfi, rule);
}
