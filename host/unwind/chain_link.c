/* What the code at a return address says about the kernel's walk by frame pointers. */
#include "host/unwind/function.h"
#include "host/unwind/walk.h"

/* Whether the function has the frame record that the kernel follows. */
static bool has_frame_record(const struct code *code, const struct rule *rule)
{
    const struct frame_layout *layout = code->cpu->kernel_layout;

    if (!layout || layout->back_chain)
        return layout;

    const struct place *pointer = rule_saved(rule, layout->pointer), *link = &rule->return_address;
    int64_t apart = (layout->return_address - layout->saved_pointer) * (int64_t)code->word_size;

    return pointer && pointer->kind == PLACE_MEMORY && link->kind == PLACE_MEMORY &&
           pointer->base == link->base && link->offset - (int64_t)pointer->offset == apart &&
           (layout->cfa_is_vague || rule->cfa.base == layout->pointer);
}

/* A chain's addresses have lost their mode bit. */
static struct site *return_site(struct code *code, uint64_t address)
{
    return site_find(code, address | function_mode_at(code, address), SITE_RETURN);
}

enum chain_link unwind_chain_link(struct unwinder *unwinder, const struct address_space *space,
                                  uint64_t ip)
{
    const struct mapping *mapping = address_space_find(space, ip - 1);
    struct code *code = mapping ? unwinder_code(unwinder, mapping->object) : NULL;

    if (!code)
        return CHAIN_LINK_UNKNOWN;

    struct site *site =
        return_site(code, object_address(mapping->object, &mapping->placement, ip - 1) + 1);

    if (!site->rule)
        return CHAIN_LINK_UNKNOWN;
    if (site->rule->outermost)
        return CHAIN_LINK_ROOT;
    /* The first function of a process may make a frame record too, with nothing in it. */
    return site->after_call && has_frame_record(code, site->rule) && !site_never_returns(site)
               ? CHAIN_LINK_LEADS_ON
               : CHAIN_LINK_UNKNOWN;
}

bool unwind_is_planted(struct unwinder *unwinder, struct object *object, uint64_t address)
{
    struct code *code = unwinder_code(unwinder, object);

    return code && site_is_planted(return_site(code, address));
}
