/* What the code at a return address says about a callchain that the kernel made from frame
 * pointers. */
#include "host/unwind/code_analysis/function_bounds.h"
#include "host/unwind/walk.h"

bool rule_has_frame_record(const struct code *code, const struct unwind_rule *rule)
{
    const struct frame_layout *layout = code->cpu->kernel_layout;

    if (!layout || layout->back_chain)
        return layout;

    const struct register_location *pointer = rule_saved(rule, layout->pointer),
                                   *link = &rule->return_address;
    int64_t apart = (layout->return_address - layout->saved_pointer) * (int64_t)code->word_size;

    return pointer && pointer->kind == LOCATION_MEMORY && link->kind == LOCATION_MEMORY &&
           pointer->base == link->base && link->offset - (int64_t)pointer->offset == apart &&
           (layout->cfa_is_lower_bound || rule->cfa.base == layout->pointer);
}

/* A callchain's addresses have lost their mode bit. */
static struct unwind_site *return_site(struct code *code, uint64_t address)
{
    return site_find(code, address | function_mode_at(code, address), SITE_RETURN);
}

enum callchain_end unwind_callchain_end(struct unwinder *unwinder,
                                        const struct address_space *space, uint64_t ip)
{
    const struct mapping *mapping = address_space_find(space, ip - 1);
    struct code *code = mapping ? unwinder_code(unwinder, mapping->object) : NULL;

    if (!code)
        return CALLCHAIN_UNKNOWN;

    struct unwind_site *site =
        return_site(code, object_address(mapping->object, &mapping->placement, ip - 1) + 1);

    if (!site->rule)
        return CALLCHAIN_UNKNOWN;
    if (site->rule->outermost)
        return site->hides_callers ? CALLCHAIN_UNKNOWN : CALLCHAIN_AT_ROOT;
    /* The first function of a process may make a frame record too, with nothing in it. */
    return site->after_call && rule_has_frame_record(code, site->rule) && !site_never_returns(site)
               ? CALLCHAIN_CONTINUES
               : CALLCHAIN_UNKNOWN;
}

bool unwind_is_trampoline(struct unwinder *unwinder, struct object *object, uint64_t address)
{
    struct code *code = unwinder_code(unwinder, object);

    return code && site_is_trampoline(return_site(code, address));
}
