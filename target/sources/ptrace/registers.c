#include "target/sources/ptrace/registers.h"

#include <signal.h>
#include <sys/uio.h>

#include "shared/bytes.h"
#include "target/native_cpu.h"
#include "target/sources/ptrace/task_files.h"
#include "target/sources/ptrace/trace_request.h"

enum {
    GENERAL_REGISTERS = 1, /* NT_PRSTATUS */
    NO_REGISTER = 0xff,
    /* The kernel's own errors from ERESTARTSYS to ERESTART_RESTARTBLOCK. */
    FIRST_RESTART_ERROR = 512,
    LAST_RESTART_ERROR = 516,
};

/* Where each register is among those that ptrace gives. */
struct register_places {
    uint8_t pc, sp;
    uint8_t number, result, arguments[CALL_ARGUMENTS]; /* Of a system call. */
};

/* Each CPU has a `native_layout`, a 64-bit one a `compat_layout` too, and from_perf() gives the
 * place of a PERF_REG_*. */
#if defined __x86_64__ || defined __i386__
#ifdef __i386__
static const struct register_places native_layout = {12, 15, 6, 6, {0, 1, 2, 3, 4, 5}};
#else
static const struct register_places native_layout = {16, 19, 10, 10, {14, 13, 12, 7, 9, 8}};
static const struct register_places compat_layout = {12, 15, 6, 6, {0, 1, 2, 3, 4, 5}};
#define COMPAT_SIZE (17 * 4)
#endif

static unsigned from_perf(const struct registers *registers, unsigned number)
{
    static const uint8_t narrow[] = {6, 0, 1, 2, 3, 4, 5, 15, 12};
    static const uint8_t wide[] = {10, 5, 11, 12, 13, 14, 4, 19, 16, [PERF_REG_X86_R8] = 9,
                                   8,  7, 6,  3,  2,  1,  0};

    if (registers_word_size(registers) == 8)
        return wide[number];
    return number < sizeof narrow ? narrow[number] : NO_REGISTER;
}
#elif defined __aarch64__
static const struct register_places native_layout = {32, 31, 8, 0, {0, 1, 2, 3, 4, 5}};
static const struct register_places compat_layout = {15, 13, 7, 0, {0, 1, 2, 3, 4, 5}};
#define COMPAT_SIZE (18 * 4)

/* A 32-bit program's last three registers are also shown where AArch64 has its own. */
static unsigned from_perf(const struct registers *registers, unsigned number)
{
    static const uint8_t link_sp_pc[] = {14, 13, 15};

    if (!registers->is_compat || number <= PERF_REG_ARM_PC)
        return number;
    return number < PERF_REG_ARM64_LR ? NO_REGISTER : link_sp_pc[number - PERF_REG_ARM64_LR];
}
#else
#if defined __arm__
static const struct register_places native_layout = {15, 13, 7, 0, {0, 1, 2, 3, 4, 5}};
#elif defined __mips__
/* The last two arguments are on the stack, so their places are a register that nobody reads. */
static const struct register_places native_layout = {34, 29, 2, 2, {4, 5, 6, 7, 27, 27}};
#elif defined __powerpc__
static const struct register_places native_layout = {32, 1, 0, 3, {3, 4, 5, 6, 7, 8}};
#else
static const struct register_places native_layout = {0, 2, 17, 10, {10, 11, 12, 13, 14, 15}};
#endif

static unsigned from_perf(const struct registers *registers, unsigned number)
{
    (void)registers;
    return number == native_cpu.pc ? native_layout.pc : number;
}
#endif

#ifndef COMPAT_SIZE
#define COMPAT_SIZE 0
#define compat_layout native_layout
#endif

enum {
    ARM_STATUS = 16,
    ARM_THUMB = 1 << 5,
    ARM_ORIGINAL_R0 = 17,
    I386_ORIGINAL_AX = 11,
    X86_64_ORIGINAL_AX = 15,
    MIPS_FAILED_CALL = 0, /* The kernel keeps its number here, and 0 after any other. */
    MIPS_ERROR_FLAG = 7,
    MIPS_ORIGINAL_A3 = 26,
    MIPS_CAUSE = 37,
    POWERPC_ORIGINAL_R3 = 34,
    POWERPC_CONDITIONS = 38,
    POWERPC_ERROR_FLAG = 1 << 28,
    POWERPC_TRAP = 40,
};

static const struct register_places *layout_of(const struct registers *registers)
{
    return COMPAT_SIZE && registers->is_compat ? &compat_layout : &native_layout;
}

unsigned registers_word_size(const struct registers *registers)
{
    return COMPAT_SIZE && registers->is_compat ? 4 : sizeof(long);
}

static bool has_wide_slots(const struct registers *registers)
{
#ifdef __mips__
    return true;
#endif
    return registers_word_size(registers) == 8;
}

static unsigned long get(const struct registers *registers, unsigned index)
{
    return has_wide_slots(registers) ? (unsigned long)registers->wide[index]
                                     : registers->narrow[index];
}

static long get_signed(const struct registers *registers, unsigned index)
{
    unsigned long value = get(registers, index);

    return registers_word_size(registers) == 4 ? (int32_t)value : (long)value;
}

static void set(struct registers *registers, unsigned index, unsigned long value)
{
    if (has_wide_slots(registers))
        registers->wide[index] = (uint64_t)(long)value;
    else
        registers->narrow[index] = (uint32_t)value;
}

/* ARM has register sets only since Linux 3.5, and MIPS since 3.13. */
bool registers_read(int thread, struct registers *registers)
{
#if defined __arm__ || defined __mips__
    registers->is_compat = false;
    return trace_request(TRACE_GET_REGISTERS, thread, 0, (unsigned long)registers->wide);
#else
    struct iovec room = {registers->wide, sizeof registers->wide};
    bool is_read =
        trace_request(TRACE_GET_REGISTER_SET, thread, GENERAL_REGISTERS, (unsigned long)&room);

    registers->size = (uint32_t)room.iov_len;
    registers->is_compat = COMPAT_SIZE && room.iov_len == COMPAT_SIZE;
    return is_read;
#endif
}

void registers_write(int thread, const struct registers *registers)
{
#if defined __arm__ || defined __mips__
    trace_request(TRACE_SET_REGISTERS, thread, 0, (unsigned long)registers->wide);
#else
    const struct iovec values = {(void *)registers->wide, registers->size};

    trace_request(TRACE_SET_REGISTER_SET, thread, GENERAL_REGISTERS, (unsigned long)&values);
#endif
}

void registers_make(struct registers *registers, unsigned long sp, unsigned long pc)
{
    *registers = (struct registers){.is_compat = COMPAT_SIZE && sp == (uint32_t)sp};
    set(registers, layout_of(registers)->sp, sp);
    set(registers, layout_of(registers)->pc, pc);
}

unsigned long registers_pc(const struct registers *registers)
{
    return get(registers, layout_of(registers)->pc);
}

unsigned long registers_sp(const struct registers *registers)
{
    return get(registers, layout_of(registers)->sp);
}

unsigned long registers_peek(int thread, const struct registers *registers, unsigned long address)
{
    unsigned long word = 0;

    trace_request(TRACE_PEEK, thread, address, (unsigned long)&word);
    return registers_word_size(registers) == 4 ? (uint32_t)word : word;
}

uint64_t registers_mask(void)
{
    return sizeof(long) == 8 ? native_cpu.registers_64 : native_cpu.registers_32;
}

uint64_t *registers_put(const struct registers *registers, uint64_t *word)
{
    unsigned number = 0;

    *word++ =
        registers_word_size(registers) == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32;
    for (uint64_t left = registers_mask(); left; left >>= 1, number++) {
        if (!(left & 1))
            continue;

        unsigned index = from_perf(registers, number);

        *word++ = index == NO_REGISTER ? 0 : get(registers, index);
    }
    return word;
}

long registers_result(const struct registers *registers)
{
    long value = get_signed(registers, layout_of(registers)->result);

#if defined __mips__
    return get(registers, MIPS_ERROR_FLAG) ? -value : value;
#elif defined __powerpc__
    return get(registers, POWERPC_CONDITIONS) & POWERPC_ERROR_FLAG ? -value : value;
#else
    return value;
#endif
}

/* Where a flag tells of a failure, it stays as it is. */
void registers_set_result(struct registers *registers, long result)
{
#if defined __mips__ || defined __powerpc__
    result = result < 0 ? -result : result;
#endif
    set(registers, layout_of(registers)->result, (unsigned long)result);
}

/* The length of the instruction that makes a system call. */
static unsigned call_size(const struct registers *registers)
{
#if defined __x86_64__ || defined __i386__
    return 2;
#elif defined __arm__ || defined __aarch64__
    if (registers_word_size(registers) == 4 && get(registers, ARM_STATUS) & ARM_THUMB)
        return 2;
#endif
    (void)registers;
    return 4;
}

/* The instruction that makes a system call. */
static uint32_t call_instruction(const struct registers *registers)
{
    (void)registers;
#if defined __x86_64__ || defined __i386__
    return registers_word_size(registers) == 8 ? 0x050f /* syscall */ : 0x80cd /* int $0x80 */;
#elif defined __arm__ || defined __aarch64__
    if (registers_word_size(registers) == 8)
        return 0xd4000001; /* svc 0, here and below */
    return call_size(registers) == 2 ? 0xdf00 : 0xef000000;
#elif defined __mips__
    return 0xc; /* syscall */
#elif defined __powerpc__
    return 0x44000002; /* sc */
#else
    return 0x73; /* ecall */
#endif
}

static void set_call(struct registers *registers, const struct system_call *call)
{
    const struct register_places *layout = layout_of(registers);

    set(registers, layout->number, (unsigned long)call->number);
    for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
        set(registers, layout->arguments[i], call->arguments[i]);
}

void registers_repeat_call(struct registers *registers, const struct system_call *call)
{
    set(registers, layout_of(registers)->pc, registers_pc(registers) - call_size(registers));
    set_call(registers, call);
}

bool registers_insert_call(int thread, struct registers *registers, const struct system_call *call)
{
    set_call(registers, call);
    return trace_request(TRACE_POKE, thread, registers_pc(registers), call_instruction(registers));
}

/* Each CPU's phase_of() also mends what the call has overwritten of its number and arguments. */
#if SIGRETURN_IS_HIDDEN
/* Instructions are little-endian even where data isn't. */
static bool is_call_at(int thread, const struct registers *registers, unsigned long address)
{
    unsigned long word = registers_peek(thread, registers, address);
    uint32_t instruction = bytes_u32((const uint8_t *)&word, false);

    return (call_size(registers) == 2 ? (uint16_t)instruction : instruction) ==
           call_instruction(registers);
}

#ifndef __arm__
static unsigned long argument_in_proc(int thread)
{
    struct blocked_call shown;

    task_read_call(thread, &shown);
    return shown.call.number < 0 ? -1UL : shown.call.arguments[0];
}
#endif

#ifdef __aarch64__
/* From Linux 5.3 on, ptrace shows a call's arguments at a stop that it takes for one of seccomp. It
 * goes by the stop's code, which a tracer may set. */
static bool read_argument_by_ptrace(int thread, unsigned long *argument)
{
    enum { SECCOMP_STOP = SIGTRAP | 7 << 8, FIRST_ARGUMENT = 4 };
    uint64_t shown[FIRST_ARGUMENT + 1] = {0};
    siginfo_t real, posed = {.si_signo = SIGTRAP, .si_code = SECCOMP_STOP};

    if (!trace_request(TRACE_GET_SIGNAL, thread, 0, (unsigned long)&real))
        return false;
    trace_request(TRACE_SET_SIGNAL, thread, 0, (unsigned long)&posed);

    bool is_read = trace_request(TRACE_GET_CALL, thread, sizeof shown, (unsigned long)shown);

    trace_request(TRACE_SET_SIGNAL, thread, 0, (unsigned long)&real);
    *argument = shown[FIRST_ARGUMENT];
    return is_read;
}

static void set_call_number(int thread, int number)
{
    enum { CALL_NUMBER_REGISTER = 0x404 }; /* NT_ARM_SYSTEM_CALL */
    const struct iovec value = {&number, sizeof number};

    trace_request(TRACE_SET_REGISTER_SET, thread, CALL_NUMBER_REGISTER, (unsigned long)&value);
}
#endif

/* The result has replaced the first argument, but the kernel has a copy. */
static unsigned long original_argument(int thread, const struct registers *registers)
{
#if defined __arm__
    (void)thread;
    return get(registers, ARM_ORIGINAL_R0);
#elif defined __aarch64__
    unsigned long argument;

    if (registers->is_compat)
        return get(registers, ARM_ORIGINAL_R0);
    if (read_argument_by_ptrace(thread, &argument))
        return argument;
    /* /proc shows it only with the call's number, which the kernel has forgotten by now. On a newer
     * kernel, setting that would overwrite the copy. */
    set_call_number(thread, (int)get(registers, native_layout.number));
    argument = argument_in_proc(thread);
    set_call_number(thread, -1);
    return argument;
#else
    (void)registers;
    return argument_in_proc(thread);
#endif
}

/* These kernels step back before the stop if they are to restart a call. */
static enum call_phase phase_of(int thread, const struct registers *registers,
                                struct system_call *call)
{
    unsigned long pc = registers_pc(registers);

    if (!is_call_at(thread, registers, pc - call_size(registers)))
        return is_call_at(thread, registers, pc) ? CALL_RESTARTS : CALL_NONE;
    call->arguments[0] = original_argument(thread, registers);
    return CALL_RETURNS;
}
#else
#ifdef __mips__
/* The number of the call that has just succeeded, or -1. Most kernels show none in /proc, or that
 * of an earlier call. But the oldest ones restarted a call from the instruction before it, so that
 * is where C libraries put the number into v0. */
static long number_in_code(int thread, const struct registers *registers)
{
    enum { SYSCALL = 0xc, LI_V0 = 0x2402, LW_V0_SP = 0x8fa2, ADDU_V0 = 0x1021, ADDU_TO_OR = 4 };
    enum { SOURCES = 0x03ff0000 };
    unsigned long pc = registers_pc(registers), word = registers_peek(thread, registers, pc - 8);

    if (registers_peek(thread, registers, pc - 4) != SYSCALL)
        return -1;
    if (word >> 16 == LI_V0)
        return (int16_t)word;
    if (word >> 16 == LW_V0_SP)
        return (long)registers_peek(thread, registers, registers_sp(registers) + (uint16_t)word);
    if ((word & ~(unsigned long)(SOURCES | ADDU_TO_OR)) == ADDU_V0)
        return (long)(get(registers, word >> 21 & 31) + get(registers, word >> 16 & 31));
    return -1;
}

/* A handler's return brings back the registers of a call that its signal has cut short. */
static bool is_in_sigreturn(int thread)
{
    enum { SIGRETURN = 4119, RT_SIGRETURN = 4193 };
    struct blocked_call shown;

    task_read_call(thread, &shown);
    return shown.call.number == SIGRETURN || shown.call.number == RT_SIGRETURN;
}
#endif

static enum call_phase phase_of(int thread, const struct registers *registers,
                                struct system_call *call)
{
#if defined __mips__
    enum { EXCEPTION_CODE = 0x7c, SYSTEM_CALL = 8 << 2 };

    if ((get(registers, MIPS_CAUSE) & EXCEPTION_CODE) != SYSTEM_CALL)
        return CALL_NONE;
    call->arguments[3] = get(registers, MIPS_ORIGINAL_A3);
    for (unsigned i = CALL_REGISTER_ARGUMENTS; i < CALL_ARGUMENTS; i++)
        call->arguments[i] =
            registers_peek(thread, registers, registers_sp(registers) + i * sizeof(long));
    call->number = (long)get(registers, MIPS_FAILED_CALL);
    /* After sigreturn, the error flag is that of an earlier call. */
    if (!call->number)
        call->number =
            call->result <= 0 || is_in_sigreturn(thread) ? -1 : number_in_code(thread, registers);
#elif defined __powerpc__
    enum { SYSTEM_CALL = 0xc00 }; /* sigreturn changes it. */

    if (get(registers, POWERPC_TRAP) != SYSTEM_CALL)
        return CALL_NONE;
    call->arguments[0] = get(registers, POWERPC_ORIGINAL_R3);
#else
    call->number = get_signed(registers, registers_word_size(registers) == 8 ? X86_64_ORIGINAL_AX
                                                                             : I386_ORIGINAL_AX);
    if (call->number < 0)
        return CALL_NONE;
#endif
    (void)thread;
    return call->result <= -FIRST_RESTART_ERROR && call->result >= -LAST_RESTART_ERROR
               ? CALL_RESTARTS
               : CALL_RETURNS;
}
#endif

enum call_phase registers_find_call(int thread, const struct registers *registers,
                                    struct system_call *call)
{
    const struct register_places *layout = layout_of(registers);

    call->number = get_signed(registers, layout->number);
    call->result = registers_result(registers);
    for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
        call->arguments[i] = get(registers, layout->arguments[i]);
    return phase_of(thread, registers, call);
}

/* A frame has the general registers in ptrace's order. The vector registers make most of its size.
 */
bool registers_are_from_signal_frame(int thread, const struct registers *registers)
{
    unsigned long word = registers_word_size(registers), sp = registers_sp(registers);
    unsigned long reach = word == 4 ? 2048 : 16384, count = word == 4 ? 16 : 32;

    for (unsigned long at = sp & -word; sp - at < reach; at -= word) {
        unsigned same = 0;

        while (same < count &&
               registers_peek(thread, registers, at + same * word) == get(registers, same))
            same++;
        if (same == count)
            return true;
    }
    return false;
}
