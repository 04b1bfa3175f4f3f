/* For CPUs and kernels that have no board: linked into a program, it samples that on a timer. Each
 * sample goes to standard output as perf's registers of 64 bits each, and then a copy of the stack.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

enum { REGISTERS = 37, COPY_SIZE = 8192 };

#ifdef __GLIBC__
#define GENERAL_REGISTERS(context) (context)->uc_regs->gregs
#else
#define GENERAL_REGISTERS(context) (context)->gregs
#endif

static char *stack_top;

static void take_sample(int number, siginfo_t *info, void *context)
{
    static struct {
        uint64_t registers[REGISTERS];
        char stack[COPY_SIZE];
    } sample;
    const __auto_type saved = &((ucontext_t *)context)->uc_mcontext;
    const char *sp;

#ifdef __mips__
    for (int i = 0; i < 32; i++)
        sample.registers[i] = (uint32_t)(i ? saved->gregs[i] : saved->pc);
    sp = (const char *)(uintptr_t)sample.registers[29];
#elif defined __aarch64__
    memcpy(sample.registers, saved->regs, 33 * sizeof *sample.registers); /* Then sp and pc. */
    sp = (const char *)saved->sp;
#elif defined __arm__
    for (int i = 0; i < 16; i++)
        sample.registers[i] = ((const uint32_t *)&saved->arm_r0)[i];
    sp = (const char *)saved->arm_sp;
#else
    for (int i = 0; i < REGISTERS; i++)
        sample.registers[i] = GENERAL_REGISTERS(saved)[i];
    sp = (const char *)(uintptr_t)sample.registers[1];
#endif
    memset(sample.stack, 0, COPY_SIZE);
    memcpy(sample.stack, sp, (size_t)(stack_top - sp) < COPY_SIZE ? stack_top - sp : COPY_SIZE);
    if (number && info)
        write(STDOUT_FILENO, &sample, sizeof sample);
}

__attribute__((constructor)) static void start_sampling(void)
{
    stack_top = (char *)environ;
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO},
              NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
}
