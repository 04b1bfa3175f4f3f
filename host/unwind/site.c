#include "host/unwind/site.h"

#include "host/unwind/cfi.h"
#include "host/unwind/exidx.h"
#include "host/unwind/trampoline.h"

const struct site *site_find(struct code *code, uint64_t address, enum site_kind kind)
{
    uint64_t key = address << 2 | kind, plain = code_plain(code, address);
    struct site *site = table_get(&code->sites, key);
    bool is_return = kind == SITE_RETURN;
    struct rule rule;

    if (site)
        return site;
    site = arena_new(&code->arena, struct site);
    *site = (struct site){code, address, NULL, STACK_NO_RULE, true};
    if (trampoline_rule(code, plain, is_return, &rule) ||
        cfi_rule(code, plain - is_return, &rule) || exidx_rule(code, plain - is_return, &rule))
        site->rule = rule_keep(&code->arena, &rule);
    table_add(&code->sites, key, site);
    return site;
}

bool site_never_returns(const struct site *site)
{
    return site->rule;
}

enum call_match site_calls(const struct site *caller, const struct site *callee)
{
    return caller->code && callee ? CALL_POSSIBLE : CALL_ELSEWHERE;
}
