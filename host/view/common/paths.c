#include "host/view/common/paths.h"

#include "host/base/memory.h"
#include "host/profile/call_tree.h"

void path_table_init(struct path_table *table, enum function_key key)
{
    *table = (struct path_table){.key = key};
    table->root = arena_new(&table->arena, struct path_node);
    vec_push(&table->paths, table->root);
}

void path_table_deinit(struct path_table *table)
{
    vec_deinit(&table->functions);
    vec_deinit(&table->paths);
    table_deinit(&table->functions_by_name);
    table_deinit(&table->functions_by_frame);
    table_deinit(&table->callees);
    arena_deinit(&table->arena);
}

static bool is_function(const void *value, const void *context)
{
    const struct path_function *a = value;
    const struct path_function *b = context;

    return a->kind == b->kind && a->owner == b->owner && strcmp(a->name, b->name) == 0;
}

static struct path_function *intern_function(struct path_table *table, struct path_function wanted)
{
    uint64_t hash = hash_mix(hash_bytes(wanted.name, strlen(wanted.name)), (uintptr_t)wanted.owner);
    struct path_function *function =
        table_find(&table->functions_by_name, hash, is_function, &wanted);

    if (!function) {
        function = arena_new(&table->arena, struct path_function);
        *function = wanted;
        function->id = (unsigned)table->functions.count;
        function->name = arena_strdup(&table->arena, wanted.name);
        vec_push(&table->functions, function);
        table_add(&table->functions_by_name, hash, function);
    }
    return function;
}

const struct path_function *function_named(struct path_table *table, const char *name,
                                           enum function_kind kind)
{
    return intern_function(table, (struct path_function){.kind = kind, .name = name});
}

static struct path_function *resolve_function(struct path_table *table, const struct frame *frame)
{
    const struct symbol *symbol = frame->symbol;
    const char *object = frame_object_name(frame);
    bool has_name = symbol && !(table->key == FUNCTIONS_BY_NAMER && symbol->unnamed);
    struct path_function wanted = {.frame = frame};
    struct buffer name = {0};

    wanted.kind = !has_name ? FUNCTION_UNKNOWN : frame->kernel ? FUNCTION_KERNEL : FUNCTION_USER;
    if (table->key == FUNCTIONS_BY_NAMER)
        wanted.owner = table->namer(table->namer_context, frame, &name);
    else if (has_name)
        buffer_add_text(&name, symbol->name);
    else
        buffer_printf(&name, object[0] == '[' ? "%s" : "[%s]", object);
    if (table->key == FUNCTIONS_BY_SYMBOL)
        wanted.owner = symbol ? (const void *)symbol : frame->object;
    wanted.name = buffer_text(&name);

    struct path_function *function = intern_function(table, wanted);

    vec_deinit(&name);
    return function;
}

const struct path_function *function_of_frame(struct path_table *table, const struct frame *frame)
{
    struct path_function *function = table_get(&table->functions_by_frame, (uintptr_t)frame);

    if (!function) {
        function = resolve_function(table, frame);
        table_add(&table->functions_by_frame, (uintptr_t)frame, function);
    }
    return function;
}

const char *function_object_name(const struct path_function *function)
{
    return function->frame ? frame_object_name(function->frame) : "";
}

struct path_node *path_extend(struct path_table *table, struct path_node *caller,
                              const struct path_function *function)
{
    uint64_t key = (uint64_t)caller->id << 32 | function->id;
    struct path_node *first = caller->first_callee;

    /* Most paths have one callee, so the table holds only those after the first. */
    if (first && first->function == function)
        return first;

    struct path_node *path = first ? table_get(&table->callees, key) : NULL;

    if (!path) {
        struct path_node **link = first ? &first->next : &caller->first_callee;

        path = arena_new(&table->arena, struct path_node);
        *path = (struct path_node){.id = (unsigned)table->paths.count,
                                   .depth = caller->depth + 1,
                                   .function = function,
                                   .caller = caller,
                                   .next = *link};
        *link = path;
        vec_push(&table->paths, path);
        if (first)
            table_add(&table->callees, key, path);
    }
    return path;
}

struct path_node *path_of_stack(struct path_table *table, struct path_node *caller,
                                const struct stack *stack)
{
    if (call_stack_is_incomplete(stack))
        caller =
            path_extend(table, caller, function_named(table, CALL_INCOMPLETE_NAME, FUNCTION_MARK));
    for (unsigned i = stack->depth; i--;)
        caller = path_extend(table, caller, function_of_frame(table, stack->frames[i]));
    return caller;
}

struct path_node *path_of_row(struct path_table *table, struct path_node *caller,
                              const struct profile_row *row)
{
    const struct path_function *command = function_named(table, row->task->comm, FUNCTION_COMMAND);

    return path_of_stack(table, path_extend(table, caller, command), row->stack);
}

struct path_node **paths_of_profile(struct path_table *table, const struct profile *profile,
                                    bool commands)
{
    struct path_node **paths = memory_alloc(profile->rows.count + 1, sizeof(struct path_node *));

    for (size_t i = 0; i < profile->rows.count; i++) {
        const struct profile_row *row = &profile->rows.items[i];

        paths[i] = commands ? path_of_row(table, table->root, row)
                            : path_of_stack(table, table->root, row->stack);
    }
    return paths;
}

void path_add_weight(struct path_node *path, struct weight weight)
{
    weight_add(&path->self, weight);
    for (; path; path = path->caller)
        weight_add(&path->total, weight);
}

void path_print(struct buffer *out, const struct path_node *path, char separator,
                void (*print)(struct buffer *out, const struct path_function *function))
{
    VEC(const struct path_function *) functions = {0};

    vec_reserve(&functions, path->depth);
    for (; path->caller; path = path->caller)
        vec_push(&functions, path->function);
    while (functions.count) {
        print(out, functions.items[--functions.count]);
        if (functions.count)
            vec_push(out, separator);
    }
    vec_deinit(&functions);
}

static int compare_names_backwards(const void *left, const void *right)
{
    const struct path_function *a = (*(const struct path_node *const *)left)->function;
    const struct path_function *b = (*(const struct path_node *const *)right)->function;
    int order = strcmp(b->name, a->name);

    return order ? order : (b->id > a->id) - (b->id < a->id);
}

void path_table_sort(struct path_table *table)
{
    VEC(struct path_node *) waiting = {0};
    VEC(struct path_node *) callees = {0};

    /* Its keys hold the old numbers. */
    table_deinit(&table->callees);
    table->paths.count = 0;
    vec_push(&waiting, table->root);
    while (waiting.count) {
        struct path_node *path = waiting.items[--waiting.count];

        path->id = (unsigned)table->paths.count;
        vec_push(&table->paths, path);
        callees.count = 0;
        for (struct path_node *callee = path->first_callee; callee; callee = callee->next)
            vec_push(&callees, callee);
        vec_sort(&callees, compare_names_backwards);
        vec_each(callee, &callees)
            vec_push(&waiting, *callee);
    }
    vec_deinit(&callees);
    vec_deinit(&waiting);
}
