#include "target/preload/seccomp_filter.h"

#include <link.h>

#include "target/preload/next_symbols.h"
#include "target/preload/process.h"
#include "target/preload/system_calls.h"

/* Of <linux/seccomp.h> and <linux/audit.h>, which an old SDK lacks. */
enum { NUMBER_OFFSET = 0, ARCH_OFFSET = 4, ACTION_ALLOW = 0x7fff, ACTION_LOG = 0x7ffc };
#define ARCH_64_BIT 0x80000000U
#define ARCH_LITTLE_ENDIAN 0x40000000U

static uint32_t audit_arch(void)
{
    static const char *const no_names[] = {NULL};
    const ElfW(Ehdr) *own = (const void *)next_symbols_find(no_names, NULL).start;

    return own->e_machine | (sizeof(void *) == 8 ? ARCH_64_BIT : 0) |
           (own->e_ident[EI_DATA] == ELFDATA2LSB ? ARCH_LITTLE_ENDIAN : 0);
}

/* Jumps only lead forwards. Any other instruction, such as a look at an argument, may forbid. */
static bool allows(const struct sock_fprog *program, uint32_t arch, uint32_t number)
{
    uint32_t value = 0;

    for (uint64_t at = 0; at < program->len; at++) {
        const struct sock_filter step = program->filter[at];

        switch (step.code) {
        case BPF_LD | BPF_W | BPF_ABS:
            if (step.k != NUMBER_OFFSET && step.k != ARCH_OFFSET)
                return false;
            value = step.k == ARCH_OFFSET ? arch : number;
            break;
        case BPF_JMP | BPF_JA:
            at += step.k;
            break;
        case BPF_JMP | BPF_JEQ:
            at += value == step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JGT:
            at += value > step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JGE:
            at += value >= step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JSET:
            at += value & step.k ? step.jt : step.jf;
            break;
        default:
            return step.code == BPF_RET &&
                   (step.k >> 16 == ACTION_ALLOW || step.k >> 16 == ACTION_LOG);
        }
    }
    return false;
}

/* The kernel answers a bad pointer with EFAULT, and the program may expect that. */
static bool can_read(const void *start, size_t size)
{
    enum { STEP = 16 };

    for (size_t at = 0; at < size + (uintptr_t)start % STEP; at += STEP)
        if (!start || !process_can_read((uintptr_t)start / STEP * STEP + at))
            return false;
    return true;
}

bool seccomp_filter_is_harmless(const struct sock_fprog *program)
{
    static const uint32_t numbers[] = {LIBRARY_CALLS};
    uint32_t arch = audit_arch();

    if (!can_read(program, sizeof *program) ||
        !can_read(program->filter, program->len * sizeof *program->filter))
        return false;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (!allows(program, arch, numbers[i]))
            return false;
    return true;
}
