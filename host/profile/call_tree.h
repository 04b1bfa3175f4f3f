/* A tree of calls, one node a function. Children are in no order until it is sorted. */
#pragma once

#include "host/profile/profile.h"

/* What makes two frames one node. */
enum call_key { CALLS_BY_FUNCTION, CALLS_BY_ADDRESS, CALLS_BY_LINE };

struct call_node {
    const struct frame *frame; /* One of the function's. NULL in the root. */
    struct call_node *parent, *first_child, *next_sibling;
    /* While the tree grows: the last step from here, which the next path often takes too. */
    const struct frame *last_frame;
    struct call_node *last_child;
    struct weight self;  /* Of the paths that end here. */
    struct weight total; /* With its children. */
};

struct call_path {
    struct call_node *node; /* As far as it has come. */
    const struct frame *const *frame;
    struct weight weight;
    int to_last; /* From `frame`, in either direction. */
    bool ends_marked;
};

struct call_tree {
    struct call_node root;
    struct arena arena;
    struct table children;
    VEC(struct call_path) paths; /* Added, and not yet grown. */
    enum call_key key;           /* Set before adding. */
};

/* Stands for the missing callers of a stack that stops early. It has no object and no symbol. */
extern const struct frame call_frame_incomplete;
#define CALL_INCOMPLETE_NAME "[incomplete]"

static inline void weight_add(struct weight *sum, struct weight more)
{
    sum->samples += more.samples;
    sum->period += more.period;
}

static inline bool call_stack_is_incomplete(const struct stack *stack)
{
    return stack->end != STACK_WHOLE && stack->end != STACK_NOT_UNWOUND;
}

struct call_tree *call_tree_create(void);
void call_tree_destroy(struct call_tree *tree);
/* Adds the path from frames[first] to frames[last] of a stack, in either direction. */
void call_tree_add(struct call_tree *tree, const struct stack *stack, unsigned first, unsigned last,
                   struct weight weight);
/* The same, but where the path reaches the outer end of a stack that stops early,
 * call_frame_incomplete stands beyond it. With `outward` the path goes from frames[inner] to the
 * callers, else the other way. */
void call_tree_add_marked(struct call_tree *tree, const struct stack *stack, unsigned inner,
                          unsigned outer, bool outward, struct weight weight);
/* Makes the nodes of the paths, once all are added. One lighter than `least_period` gets no
 * children, which spares most of the work. */
void call_tree_grow(struct call_tree *tree, uint64_t least_period);
/* Heaviest children first. */
void call_tree_sort(struct call_tree *tree);
/* The node after this one in depth-first order, or NULL. */
struct call_node *call_node_next(const struct call_node *node);
/* Appends the name that a graph shows: "main", "min (inlined)", "0x1a2b0" or "[incomplete]". */
void call_node_label(struct buffer *out, const struct call_node *node);
