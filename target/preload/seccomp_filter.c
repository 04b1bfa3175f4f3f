#include "target/preload/seccomp_filter.h"

#include <link.h>

#include "target/preload/next_symbols.h"
#include "target/preload/process.h"
#include "target/preload/system_calls.h"

/* Of <linux/filter.h>, <linux/seccomp.h> and <linux/audit.h>, which an old SDK may lack. */
enum {
    LOAD_WORD = 0x20,
    JUMP = 0x05,
    JUMP_IF_EQUAL = 0x15,
    JUMP_IF_ABOVE = 0x25,
    JUMP_IF_NOT_BELOW = 0x35,
    JUMP_IF_ANY_BIT = 0x45,
    RETURN = 0x06,
};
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
static bool allows(const struct filter_program *program, uint32_t arch, uint32_t number)
{
    uint32_t value = 0;

    for (uint64_t at = 0; at < program->length; at++) {
        const struct filter_step step = program->steps[at];

        switch (step.code) {
        case LOAD_WORD:
            if (step.operand != NUMBER_OFFSET && step.operand != ARCH_OFFSET)
                return false;
            value = step.operand == ARCH_OFFSET ? arch : number;
            break;
        case JUMP:
            at += step.operand;
            break;
        case JUMP_IF_EQUAL:
            at += value == step.operand ? step.if_true : step.if_false;
            break;
        case JUMP_IF_ABOVE:
            at += value > step.operand ? step.if_true : step.if_false;
            break;
        case JUMP_IF_NOT_BELOW:
            at += value >= step.operand ? step.if_true : step.if_false;
            break;
        case JUMP_IF_ANY_BIT:
            at += value & step.operand ? step.if_true : step.if_false;
            break;
        default:
            return step.code == RETURN &&
                   (step.operand >> 16 == ACTION_ALLOW || step.operand >> 16 == ACTION_LOG);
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

bool seccomp_filter_is_harmless(const struct filter_program *program)
{
    static const uint32_t numbers[] = {LIBRARY_CALLS};
    uint32_t arch = audit_arch();

    if (!can_read(program, sizeof *program) ||
        !can_read(program->steps, program->length * sizeof *program->steps))
        return false;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (!allows(program, arch, numbers[i]))
            return false;
    return true;
}
