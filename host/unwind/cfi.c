/* Runs a CFI program up to an address. */
#include "host/unwind/cfi.h"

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

/* Beyond the registers: a return column that is none of them, and one for all the others. */
enum { COLUMN_RETURN = REGISTERS, COLUMN_IGNORED, COLUMNS };
enum { REMEMBERED_MAX = 8 };

struct row {
    struct place cfa, columns[COLUMNS];
};

struct run {
    const struct unwind_cpu *cpu;
    const struct cfi_entry *entry;
    struct cursor program;
    uint64_t location;
    struct row row, initial, remembered[REMEMBERED_MAX];
    unsigned depth;
};

static unsigned column_of(const struct run *run, uint64_t dwarf)
{
    unsigned number = unwind_cpu_register(run->cpu, dwarf);

    if (number != REGISTER_NONE)
        return number;
    return dwarf == run->entry->return_column ? COLUMN_RETURN : COLUMN_IGNORED;
}

static struct place in_register(const struct run *run, uint64_t dwarf, int64_t offset)
{
    unsigned number = unwind_cpu_register(run->cpu, dwarf);

    return number == REGISTER_NONE ? (struct place){0} : place_is(number, offset);
}

static int64_t factored(const struct run *run, uint64_t offset)
{
    return (int64_t)(offset * (uint64_t)run->entry->data_factor);
}

static struct place read_expression(struct run *run, enum place_kind kind)
{
    uint64_t length = cursor_uleb(&run->program);

    return (struct place){
        .kind = kind, .offset = (int32_t)length, .expression = cursor_take(&run->program, length)};
}

/* For the instructions whose first operand is a register. */
static struct place read_place(struct run *run, unsigned opcode, unsigned column)
{
    struct cursor *program = &run->program;

    switch (opcode) {
    case CFA_OFFSET_EXTENDED:
        return place_at(REGISTER_CFA, factored(run, cursor_uleb(program)));
    case CFA_OFFSET_EXTENDED_SF:
        return place_at(REGISTER_CFA, factored(run, cursor_sleb(program)));
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        return place_at(REGISTER_CFA, factored(run, 0 - cursor_uleb(program)));
    case CFA_VAL_OFFSET:
        return place_is(REGISTER_CFA, factored(run, cursor_uleb(program)));
    case CFA_VAL_OFFSET_SF:
        return place_is(REGISTER_CFA, factored(run, cursor_sleb(program)));
    case CFA_RESTORE_EXTENDED:
        return run->initial.columns[column];
    case CFA_SAME_VALUE:
        return column < REGISTERS ? place_is(column, 0) : (struct place){0};
    case CFA_REGISTER:
        return in_register(run, cursor_uleb(program), 0);
    case CFA_EXPRESSION:
        return read_expression(run, PLACE_EXPRESSION_MEMORY);
    case CFA_VAL_EXPRESSION:
        return read_expression(run, PLACE_EXPRESSION_VALUE);
    case CFA_UNDEFINED:
        return (struct place){0};
    default:
        cursor_fail(program);
        return (struct place){0};
    }
}

static void set_column(struct run *run, unsigned opcode, uint64_t dwarf)
{
    unsigned column = column_of(run, dwarf);

    run->row.columns[column] = read_place(run, opcode, column);
}

static void define_cfa(struct run *run, unsigned opcode)
{
    struct cursor *program = &run->program;
    struct place *cfa = &run->row.cfa;
    bool is_signed = opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_OFFSET_SF;

    if (opcode != CFA_DEF_CFA_OFFSET && opcode != CFA_DEF_CFA_OFFSET_SF)
        *cfa = in_register(run, cursor_uleb(program), cfa->expression ? 0 : cfa->offset);
    else if (cfa->expression)
        *cfa = (struct place){0};
    if (opcode != CFA_DEF_CFA_REGISTER)
        cfa->offset =
            is_signed ? factored(run, cursor_sleb(program)) : (int64_t)cursor_uleb(program);
}

static void step_extended(struct run *run, unsigned opcode)
{
    struct cursor *program = &run->program;

    switch (opcode) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: /* Every return address has its signature cleared. */
    case CFA_NEGATE_RA_STATE_WITH_PC:
        break;
    case CFA_GNU_ARGS_SIZE:
        cursor_uleb(program);
        break;
    case CFA_SET_LOC:
        run->location = cfi_read_address(run->entry->table, program, run->entry->address_encoding);
        break;
    case CFA_ADVANCE_LOC1:
        run->location += cursor_u8(program) * run->entry->code_factor;
        break;
    case CFA_ADVANCE_LOC2:
        run->location += cursor_u16(program) * run->entry->code_factor;
        break;
    case CFA_ADVANCE_LOC4:
        run->location += cursor_u32(program) * run->entry->code_factor;
        break;
    case CFA_REMEMBER_STATE:
        if (run->depth == REMEMBERED_MAX)
            cursor_fail(program);
        else
            run->remembered[run->depth++] = run->row;
        break;
    case CFA_RESTORE_STATE:
        if (run->depth == 0)
            cursor_fail(program);
        else
            run->row = run->remembered[--run->depth];
        break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
        define_cfa(run, opcode);
        break;
    case CFA_DEF_CFA_EXPRESSION:
        run->row.cfa = read_expression(run, PLACE_EXPRESSION_VALUE);
        break;
    default:
        set_column(run, opcode, cursor_uleb(program));
    }
}

static bool run_program(struct run *run, struct cursor program, uint64_t address)
{
    run->program = program;
    while (cursor_left(&run->program) && run->location <= address) {
        unsigned opcode = cursor_u8(&run->program), operand = opcode & 0x3f;

        if (opcode >= CFA_RESTORE)
            set_column(run, CFA_RESTORE_EXTENDED, operand);
        else if (opcode >= CFA_OFFSET)
            set_column(run, CFA_OFFSET_EXTENDED, operand);
        else if (opcode >= CFA_ADVANCE_LOC)
            run->location += operand * run->entry->code_factor;
        else
            step_extended(run, opcode);
    }
    return !run->program.failed;
}

static bool make_rule(const struct run *run, struct rule *rule)
{
    unsigned return_column = column_of(run, run->entry->return_column);

    rule_start(rule, METHOD_CFI);
    rule->signal = run->entry->signal;
    rule->cfa = run->row.cfa;
    rule->return_address = run->row.columns[return_column];
    rule->outermost = rule->return_address.kind == PLACE_UNKNOWN;
    for (unsigned number = 0; number < REGISTERS; number++) {
        struct place same = place_is(number, 0);

        if (number != return_column && !place_equal(&run->row.columns[number], &same))
            rule_save(rule, number, run->row.columns[number]);
    }
    return rule->outermost || rule->cfa.kind != PLACE_UNKNOWN;
}

bool cfi_rule(struct code *code, uint64_t address, struct rule *rule)
{
    struct cfi_entry entry;
    struct run run;

    if (!cfi_find(code, address, &entry))
        return false;
    run.cpu = code->cpu;
    run.entry = &entry;
    run.location = code_plain(code, entry.extent.start);
    run.depth = 0;
    run.row = (struct row){0};
    for (unsigned number = 0; number < REGISTERS; number++)
        run.row.columns[number] = place_is(number, 0);
    run.initial = run.row;
    if (!run_program(&run, entry.initial_program, address))
        return false;
    run.initial = run.row;
    return run_program(&run, entry.program, address) && make_rule(&run, rule);
}
