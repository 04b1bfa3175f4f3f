/* A tree of calls, one node a function. Children are in no order until it is sorted. */
#pragma once

#include "host/profile/profile.h"

struct call_node {
    const struct frame *frame; /* One of the function's. NULL in the root. */
    struct call_node *parent, *first_child, *next_sibling;
    struct weight self;  /* Of the paths that end here. */
    struct weight total; /* With its children. */
};

struct call_tree {
    struct call_node root;
    struct arena arena;
    struct table children;
};

struct call_tree *call_tree_create(void);
void call_tree_destroy(struct call_tree *tree);
/* Adds the path from frames[first] to frames[last] of a stack, in either direction. */
void call_tree_add(struct call_tree *tree, const struct stack *stack, unsigned first, unsigned last,
                   struct weight weight);
/* Heaviest children first. */
void call_tree_sort(struct call_tree *tree);
