/* Every instruction of one function, and which of them leave it. That includes the code that no
 * branch is seen to reach, such as the cases of a switch and exception handlers, and the parts that
 * the compiler has moved away as cold. */
#pragma once

#include "host/base/error.h"
#include "host/unwind/code_analysis/function_bounds.h"

#define DEPTH_UNKNOWN INT64_MIN

enum flow_exit { EXIT_NONE, EXIT_RETURN, EXIT_TAIL_CALL };

struct flow_node {
    uint64_t address;
    int64_t depth; /* Before it runs: how far SP is below what it was at the function's start. */
    enum flow_exit exit;
    bool is_target;                 /* It may be reached otherwise than from `before`. */
    const struct flow_node *before; /* The one that does nothing but run on into it, or NULL. */
};

struct function_flow {
    struct arena arena;
    struct table by_address;
    VEC(struct flow_node *) nodes;
};

/* For code without the mode bit. Deinit the flow even if this fails. */
bool function_flow_init(struct function_flow *flow, struct code *code, struct address_range range,
                        struct error *error);
void function_flow_deinit(struct function_flow *flow);
