/* Registers and a stack copy in, return addresses out. */
#pragma once

#include "host/machine/machine.h"

enum { UNWIND_DEPTH_MAX = 1024 };

/* Why a stack ends where it does. */
enum stack_end {
    STACK_NOT_UNWOUND, /* No stack was recorded, or the kernel walked it. */
    STACK_WHOLE,
    STACK_COPY_TOO_SHORT,
    STACK_COPY_HAS_HOLE,
    STACK_BEYOND_ANY_COPY,
    STACK_SIGNAL_STACK, /* The interrupted code's stack isn't the handler's. */
    STACK_GO_SWITCH,    /* Go's runtime left the goroutine's stack for one of the thread's. */
    STACK_NO_MAPPING,
    STACK_NO_FILE,
    STACK_NO_RULE,
    STACK_NEEDS_TABLES, /* The instruction set has no decoder. */
    STACK_BAD_RETURN,
    STACK_BAD_TABLE, /* As STACK_BAD_RETURN, where the rule came from CFI. */
    STACK_NO_FRAME_POINTER,
    STACK_TOO_DEEP,
    STACK_CHAIN_LIMIT,       /* The callchain is as long as the kernel allows. */
    STACK_CUT_BEFORE_EXPORT, /* We exported it as a callchain, already incomplete. */
    STACK_BACKUP_COPY,       /* Too deep for a backup sample's short copy. */
    STACK_LACKS_REGISTERS,   /* Of a thread that was blocked before the recording. */
    STACK_ENDS,
};

struct unwound_frame {
    uint64_t ip;    /* Without mode or signature bits. */
    bool is_return; /* The instruction after a call, not one that was interrupted. */
};

/* Whether a sample is in the kernel's trap for the FPU. Without the kernel's symbols, any sample in
 * the kernel may be. */
enum fpu_trap { FPU_TRAP_NO, FPU_TRAP_MAYBE, FPU_TRAP_YES };

struct unwind_site;

struct unwound_stack {
    struct unwound_frame frames[UNWIND_DEPTH_MAX]; /* The user's, leaf first. */
    size_t count;
    enum stack_end end;
    bool used_chain;        /* The kernel's chain led on beyond the copy. */
    enum fpu_trap fpu_trap; /* Set before unwind_sample(), from the kernel's frames. */
    /* If it is set before, gets the site of each frame in the copy, and then a NULL if it has room.
     */
    struct unwind_site **sites;
    const struct unwind_cpu *cpu; /* That the registers were read by. */
};

/* Caches what it works out about each object. */
struct unwinder;

struct unwinder *unwinder_create(const struct recording *recording);
void unwinder_destroy(struct unwinder *unwinder);

/* For a sample with a stack copy or a lean stack. */
void unwind_sample(struct unwinder *unwinder, const struct address_space *space,
                   const struct record *sample, struct unwound_stack *stack);
/* For a callchain from the kernel, whose user part is in `stack`. A leaf without a frame record
 * makes the kernel skip its caller; this inserts it from the link register. */
void unwind_add_leaf_caller(struct unwinder *unwinder, const struct address_space *space,
                            const struct record *sample, struct unwound_stack *stack);
/* A symbol for the unnamed function that holds an address, or with `is_return` the call before it.
 * NULL if its bounds can't be found. */
const struct symbol *unwind_find_function(struct unwinder *unwinder, struct object *object,
                                          uint64_t address, bool is_return);

enum callchain_end { CALLCHAIN_UNKNOWN, CALLCHAIN_AT_ROOT, CALLCHAIN_CONTINUES };

/* For the last address of a callchain from the kernel: whether the stack has more frames. */
enum callchain_end unwind_callchain_end(struct unwinder *unwinder,
                                        const struct address_space *space, uint64_t ip);
/* Whether a return address is a signal trampoline or a fiber's root, which no call leads to. */
bool unwind_is_trampoline(struct unwinder *unwinder, struct object *object, uint64_t address);
/* Starts to load a sample's registers and the inner part of its stack copy. */
void unwind_prefetch(const struct record *sample);
