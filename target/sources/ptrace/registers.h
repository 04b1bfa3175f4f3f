/* A stopped thread's registers, and the system call that they show. All that the ptrace sampler
 * knows of CPUs is here and in the table of system_calls.c. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined __x86_64__ && defined __LP64__ || defined __i386__ || defined __arm__ ||      \
    defined __aarch64__ || defined __riscv || defined __mips__ && _MIPS_SIM == _ABIO32 || \
    defined __powerpc__ && !defined __powerpc64__
#define REGISTERS_ARE_KNOWN true
#else
#define REGISTERS_ARE_KNOWN false
#endif

enum { CALL_ARGUMENTS = 6 };

struct registers {
    uint32_t size;
    bool is_compat; /* Of a 32-bit program under a 64-bit agent. */
    union {
        uint32_t narrow[76];
        uint64_t wide[38];
    };
};

struct system_call {
    long number; /* -1 if it can't be told. */
    long result; /* A negative errno for a failure. */
    unsigned long arguments[CALL_ARGUMENTS];
};

enum call_phase {
    CALL_NONE,     /* The thread was running its own code. */
    CALL_RESTARTS, /* The kernel has broken the call off, and will start it again. */
    CALL_RETURNS,
};

bool registers_read(int thread, struct registers *registers);
void registers_write(int thread, const struct registers *registers);
/* For a thread that isn't stopped. The others are 0. */
void registers_make(struct registers *registers, unsigned long sp, unsigned long pc);
unsigned long registers_pc(const struct registers *registers);
unsigned long registers_sp(const struct registers *registers);

/* The program's word size in bytes, and one of the words in its memory, or 0. */
unsigned registers_word_size(const struct registers *registers);
unsigned long registers_peek(int thread, const struct registers *registers, unsigned long address);

/* As perf_event_attr.sample_regs_user, and as a sample has them. Returns the end. */
uint64_t registers_mask(void);
uint64_t *registers_put(const struct registers *registers, uint64_t *word);

/* For a thread that was stopped on its way out of the kernel. Fills in `call` for CALL_RETURNS. */
enum call_phase registers_find_call(int thread, const struct registers *registers,
                                    struct system_call *call);
long registers_result(const struct registers *registers);
void registers_set_result(struct registers *registers, long result);
/* Steps back to the instruction that made the call, which will now make this one. */
void registers_repeat_call(struct registers *registers, const struct system_call *call);

/* Overwrites the instruction at the PC, and has it make this call. For a program that is to be
 * replaced. False if its memory may not be written. */
bool registers_insert_call(int thread, struct registers *registers, const struct system_call *call);

/* MIPS passes the arguments after the fourth on the stack, each in the word of its index. These
 * functions read them, and don't write them. */
#ifdef __mips__
enum { CALL_REGISTER_ARGUMENTS = 4 };
#else
enum { CALL_REGISTER_ARGUMENTS = CALL_ARGUMENTS };
#endif

/* On these CPUs, the registers after a signal handler's return look like those at the end of the
 * call that the signal broke off, but the call's first argument is lost. */
#if defined __arm__ || defined __aarch64__ || defined __riscv
#define SIGRETURN_IS_HIDDEN true
#else
#define SIGRETURN_IS_HIDDEN false
#endif

/* Whether a signal frame with just these registers lies below the stack pointer. */
bool registers_are_from_signal_frame(int thread, const struct registers *registers);
