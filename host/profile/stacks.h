/* Frames and stacks. Both are interned: equal ones are the same pointer, valid as long as the
 * pipeline, and their ids count from 0. */
#pragma once

#include "host/unwind/unwind.h"

struct frame {
    unsigned id;
    bool kernel;
    bool is_return;              /* Its symbol and line are those of the call before `address`. */
    struct object *object;       /* NULL outside any mapping. */
    const struct symbol *symbol; /* NULL if unknown. */
    uint64_t address;            /* The object's own; the raw one without an object. */
    uint64_t offset;             /* In the mapped file, as perf script prints it. */
};

struct stack {
    unsigned id;
    enum stack_end end;
    const struct frame *leaf; /* The sampled instruction, under its real function. */
    unsigned depth;           /* At least 1. */
    /* Leaf first, kernel then user. With `inlines`, each inlined call is a frame of its own. */
    const struct frame *frames[];
};

/* A thread under one name. Interned, like frames; equal `comm`s are the same pointer. */
struct task {
    unsigned id;
    int32_t pid, tid;
    const char *comm;
    const struct task *command; /* One task for all threads of this name; its pid and tid are -1. */
};

/* The symbol's name, or "0x..." in `spare`. */
const char *frame_name(const struct frame *frame, char spare[static 24]);
/* The object's short name, or "[unknown]". */
const char *frame_object_name(const struct frame *frame);
