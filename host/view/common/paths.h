/* Stacks as a tree of numbered call paths, one node for each function under each caller, as the
 * exports and the page need them. One table may take the stacks of several profiles, and must not
 * outlive them. */
#pragma once

#include "host/profile/profile.h"

/* The page's script knows these by number. */
enum function_kind {
    FUNCTION_USER,
    FUNCTION_KERNEL,
    FUNCTION_UNKNOWN, /* All of an object's code that has no symbol. */
    FUNCTION_MARK,    /* A pseudo-frame, such as "[incomplete]". */
    FUNCTION_COMMAND,
};

/* What makes two frames one function. */
enum function_key {
    FUNCTIONS_BY_SYMBOL,
    FUNCTIONS_BY_NAME,
    FUNCTIONS_BY_NAMER, /* By what the table's `namer` says. */
};

/* Appends a frame's name, and returns what tells apart functions of that name, or NULL. */
typedef const void *function_namer(void *context, const struct frame *frame, struct buffer *name);

struct path_function {
    unsigned id; /* Its index in the table. */
    enum function_kind kind;
    const char *name;
    const struct frame *frame; /* The first one seen. NULL for marks and commands. */
    const void *owner;         /* Tells apart functions of one name. */
};

struct path_node {
    unsigned id, depth;
    const struct path_function *function; /* NULL in the root. */
    struct path_node *caller, *first_callee, *next;
    struct weight self, total; /* Left to the table's user; see path_add_weight(). */
};

struct path_table {
    enum function_key key;
    function_namer *namer;
    void *namer_context;
    struct path_node *root;
    VEC(struct path_function *) functions;
    VEC(struct path_node *) paths; /* By id. A caller comes before its callees. */
    struct table functions_by_name, functions_by_frame, callees;
    struct arena arena;
};

void path_table_init(struct path_table *table, enum function_key key);
void path_table_deinit(struct path_table *table);
/* Renumbers the paths depth first, with callees in order of name. None may be added afterwards. */
void path_table_sort(struct path_table *table);

const struct path_function *function_of_frame(struct path_table *table, const struct frame *frame);
/* A mark or a command. */
const struct path_function *function_named(struct path_table *table, const char *name,
                                           enum function_kind kind);
/* The short name of its object, or "". */
const char *function_object_name(const struct path_function *function);

struct path_node *path_extend(struct path_table *table, struct path_node *caller,
                              const struct path_function *function);
/* The path of a stack under `caller`. A truncated stack gets a mark as its outermost frame. */
struct path_node *path_of_stack(struct path_table *table, struct path_node *caller,
                                const struct stack *stack);
/* The same, with the row's command as the outermost function. */
struct path_node *path_of_row(struct path_table *table, struct path_node *caller,
                              const struct profile_row *row);
/* The path of each row, with or without its command. The caller frees the array. */
struct path_node **paths_of_profile(struct path_table *table, const struct profile *profile,
                                    bool commands);
void path_add_weight(struct path_node *path, struct weight weight);
/* Appends `print` of each function from the outermost in, with `separator` between them. */
void path_print(struct buffer *out, const struct path_node *path, char separator,
                void (*print)(struct buffer *out, const struct path_function *function));
