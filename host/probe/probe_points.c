#include "host/probe/probe_points.h"

#include <elf.h>
#include <inttypes.h>

#include "host/base/memory.h"
#include "host/probe/function_flow.h"
#include "host/unwind/code_analysis/uprobe_rules.h"

struct point_search {
    struct code *code;
    const struct uprobe_rules *rules;
    struct function_flow flow;
    struct probe_spec *spec;
};

static struct instruction decode(const struct point_search *search, const struct flow_node *node)
{
    struct instruction instruction;

    instruction_next(search->code, &(struct code_position){.address = node->address}, &instruction);
    return instruction;
}

/* Whether a probe there fires each time that the node is passed, or only as it leaves if it is an
 * exit; and has a stack pointer that tells the call. */
static bool is_usable(const struct point_search *search, const struct flow_node *node)
{
    struct instruction instruction = decode(search, node);
    bool is_conditional = instruction.condition != CONDITION_ALWAYS;
    bool fires_rightly = search->rules->heeds_condition
                             ? node->exit || !is_conditional
                             : !node->exit || (!is_conditional && instruction.flow != FLOW_BRANCH);

    return fires_rightly && node->depth >= 0 &&
           (!search->rules->can_probe ||
            search->rules->can_probe(search->code, node->address, &instruction));
}

static bool add_point(struct probe_spec *spec, const struct flow_node *node, char kind,
                      struct error *error)
{
    if (spec->point_count == PROBE_POINTS_MAX)
        return error_set(error, "it has more than %d exits", PROBE_POINTS_MAX - 1);
    spec->points[spec->point_count++] = (struct probe_point){node->address, node->depth, kind};
    return true;
}

/* The first usable instruction of the straight code at the start. */
static bool add_entry(struct point_search *search, struct error *error)
{
    const struct flow_node *node = table_get(&search->flow.by_address, search->spec->address);

    while (node && !node->is_target && !node->exit) {
        struct instruction instruction = decode(search, node);

        if (is_usable(search, node))
            return add_point(search->spec, node, PROBE_ENTRY, error);
        node = instruction.flow == FLOW_NEXT
                   ? table_get(&search->flow.by_address, node->address + instruction.size)
                   : NULL;
    }
    return error_set(error, !node ? "Linux can't probe its first instructions"
                            : node->exit
                                ? "it leaves at once"
                                : "it starts with a loop, whose turns would look like calls");
}

/* The exit itself, or else the last usable instruction of the straight code that leads to it. */
static bool add_exit(struct point_search *search, const struct flow_node *exit, struct error *error)
{
    struct instruction instruction = decode(search, exit);
    bool is_certain = instruction.condition == CONDITION_ALWAYS && instruction.flow != FLOW_BRANCH;
    const struct flow_node *node = exit;

    while (node && !is_usable(search, node))
        node = is_certain && !node->is_target ? node->before : NULL;
    if (!node || node->address == search->spec->points[0].address)
        return error_set(error, "Linux can't probe its exit at %#" PRIx64, exit->address);
    return add_point(search->spec, node, exit->exit == EXIT_RETURN ? PROBE_RETURN : PROBE_TAIL_CALL,
                     error);
}

static bool add_points(struct point_search *search, struct address_range range, struct error *error)
{
    if (!function_flow_init(&search->flow, search->code, range, error) || !add_entry(search, error))
        return false;
    vec_each(node, &search->flow.nodes)
        if ((*node)->exit && !add_exit(search, *node, error))
            return false;
    return true;
}

static bool search_code(struct point_search *search, struct error *error)
{
    uint64_t start = search->spec->address;
    const struct symbol *symbol = object_symbol(search->code->object, start);
    struct function_bounds function;

    if (!function_find(search->code, start, &function))
        return error_set(error, "no code is at that address");
    if (search->rules->mode_bit_code && (function.mode || (symbol && symbol->mode_bit)))
        return error_set(error, "%s", search->rules->mode_bit_code);
    if (search->rules->needs_fixed_address && search->code->image->type != ET_EXEC)
        return error_set(error,
                         "on this CPU, Linux may crash processes that have a probed file at "
                         "different addresses; link the function into a program, with -no-pie");
    if (!add_points(search, (struct address_range){start, function.range.end}, error)) {
        char *reason = memory_strdup(error->text);

        error_set(error, "%s; probe its caller, or build it with -O0", reason);
        free(reason);
        return false;
    }
    return search->spec->point_count > 1 ||
           error_set(error, "it never returns; probe a function that it calls");
}

bool probe_points_find(struct object *object, struct probe_spec *spec, struct error *error)
{
    struct point_search search = {code_create(object), object_cpu(object)->uprobes, .spec = spec};
    bool ok = search.code && search.rules ? search_code(&search, error)
                                          : error_set(error, "phost can't decode its CPU's code");

    function_flow_deinit(&search.flow);
    if (search.code)
        code_destroy(search.code);
    return ok;
}
