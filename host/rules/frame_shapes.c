#include "host/rules/frame_shapes.h"

#include <sys/param.h>

static const struct frame_shape blank = {.base = NO_REGISTER,
                                         .return_register = NO_REGISTER,
                                         .saved = {NO_REGISTER, NO_REGISTER, NO_REGISTER}};

struct frame_shape frame_shape_of_root(void)
{
    struct frame_shape shape = blank;

    shape.is_root = true;
    return shape;
}

/* Of two that give the same register, the unwinder takes the higher. */
static uint8_t sampled_number(struct sampled_registers registers, unsigned dwarf)
{
    for (unsigned number = USER_REGISTERS_MAX; number-- > 0;)
        if (registers.mask & BIT(number) && number != registers.cpu->perf_pc &&
            registers.cpu->from_perf(number) == dwarf)
            return (uint8_t)number;
    return NO_REGISTER;
}

/* What is too far for the field is beyond any copy, wherever exactly it is. */
static bool to_words(const struct code *code, int64_t bytes, int16_t *words)
{
    *words = (int16_t)MAX(MIN(bytes / (int)code->word_size, INT16_MAX), INT16_MIN);
    return bytes % (int)code->word_size == 0;
}

static bool find_slot(const struct code *code, const struct unwind_rule *rule,
                      const struct register_location *location, int16_t *slot)
{
    int64_t from_cfa = location->offset;

    if (location->base == rule->cfa.base)
        from_cfa -= rule->cfa.offset;
    return location->kind == LOCATION_MEMORY &&
           (location->base == REGISTER_CFA || location->base == rule->cfa.base) &&
           from_cfa > INT16_MIN && to_words(code, from_cfa, slot);
}

static bool is_below_sp(const struct frame_shape *shape, int16_t slot)
{
    return shape->size != SHAPE_SIZE_VARIES && shape->size + slot < 0;
}

static uint64_t frame_pointers(const struct unwind_cpu *cpu)
{
    return cpu->frame_pointers | cpu->mode_bit_frame_pointers;
}

/* A frame with a pointer mostly has a fixed size too, which the agent can follow even where it has
 * lost track of the pointer. */
static bool find_size(struct unwind_site *site, struct sampled_registers registers,
                      struct frame_shape *shape)
{
    const struct code *code = site->code;
    const struct register_location *cfa = &site->rule->cfa;

    if (cfa->kind != LOCATION_VALUE)
        return false;
    if (cfa->base == code->cpu->sp)
        return cfa->offset >= 0 && to_words(code, cfa->offset, &shape->size);
    if (cfa->base >= REGISTERS || !(frame_pointers(code->cpu) & BIT(cfa->base)))
        return false;

    const struct unwind_rule *by_sp = site_rule_by_sp(site);

    if (!by_sp || by_sp->cfa.kind != LOCATION_VALUE || by_sp->cfa.base != code->cpu->sp ||
        by_sp->cfa.offset < 0 || !to_words(code, by_sp->cfa.offset, &shape->size))
        shape->size = SHAPE_SIZE_VARIES;
    shape->base = sampled_number(registers, cfa->base);
    return shape->base != NO_REGISTER && to_words(code, cfa->offset, &shape->base_offset);
}

static bool find_return_address(const struct unwind_site *site, struct sampled_registers registers,
                                struct frame_shape *shape)
{
    const struct register_location *location = &site->rule->return_address;
    unsigned holder = location->base;

    if (location->kind == LOCATION_MEMORY) {
        if (!find_slot(site->code, site->rule, location, &shape->return_slot))
            return false;
        if (!is_below_sp(shape, shape->return_slot))
            return true;
        /* An epilogue has popped it. */
        holder = site->code->cpu->link;
        shape->return_slot = 0;
    } else if (location->kind != LOCATION_VALUE || location->offset) {
        return false;
    }
    shape->return_register = sampled_number(registers, holder);
    return !site->is_return && holder < REGISTERS && shape->return_register != NO_REGISTER;
}

/* CFI may spell out where SP is in any case. */
static bool is_at_cfa(const struct unwind_site *site, const struct register_location *location)
{
    return location->saved == site->code->cpu->sp && location->kind == LOCATION_VALUE &&
           location->base == REGISTER_CFA && !location->offset;
}

static bool find_saves(const struct unwind_site *site, struct sampled_registers registers,
                       struct frame_shape *shape)
{
    unsigned count = 0;

    for (uint64_t left = frame_pointers(site->code->cpu) | BIT(site->code->cpu->sp); left;
         left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctzll(left);
        const struct register_location *location = rule_saved(site->rule, number);
        int16_t slot;

        if (!location || location->kind == LOCATION_UNKNOWN || is_at_cfa(site, location) ||
            (location->kind == LOCATION_VALUE && location->base == number && !location->offset))
            continue;
        if (count == SHAPE_SAVES || !find_slot(site->code, site->rule, location, &slot) ||
            (shape->saved[count] = sampled_number(registers, number)) == NO_REGISTER)
            return false;
        shape->saved_slots[count++] = slot;
    }
    return true;
}

bool frame_shape_of(struct unwind_site *site, struct sampled_registers registers,
                    struct frame_shape *shape)
{
    const struct unwind_rule *rule = site->rule;

    if (!rule || rule->signal || site->returns_to_case || site->is_entered)
        return false;
    *shape = rule->outermost ? frame_shape_of_root() : blank;
    return rule->outermost ||
           (find_size(site, registers, shape) && find_return_address(site, registers, shape) &&
            find_saves(site, registers, shape));
}
