#include "target/sources/perf/off_cpu/snapshot.h"

#include <sys/param.h>
#include <unistd.h>

#include "target/files.h"
#include "target/link/encoder.h"
#include "target/sources/perf/off_cpu/kernel_stack.h"

enum {
    KERNEL_FRAMES_MAX = 64,
    STACK_BYTES_MAX = 60 * 1024,
    /* Where a 32-bit program on AArch64 has its stack pointer and program counter as well. */
    AARCH64_SP = 31,
    ARM_SP = 13,
    ARM_PC = 15,
};

char snapshot_state(const struct watched_thread *thread)
{
    /* The state follows the name, which may itself have parentheses. */
    const char *stat = file_line("/proc/%d/task/%d/stat", thread->process, thread->id);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;

    return name_end && name_end[1] ? name_end[2] : '\0';
}

/* "98 0x4c72a0 0x80 0x2 0x0 0x0 0x0 0x7ffc1e28 0x40f1c6": the last two are what we want. Both stay
 * 0 for a thread that runs, one of the kernel's, or one that we may not trace. */
static void read_registers(const struct watched_thread *thread, uint64_t *sp, uint64_t *pc)
{
    const char *line = file_line("/proc/%d/task/%d/syscall", thread->process, thread->id);

    *sp = *pc = 0;
    while (line && (line = strstr(line, " 0x"))) {
        *sp = *pc;
        if (!options_number(++line, pc))
            *pc = 0;
    }
    if (!*sp)
        *pc = 0;
}

static uint64_t *put_registers(uint64_t *word, const struct sample_layout *layout, uint64_t sp,
                               uint64_t pc)
{
    bool is_narrow = sp <= UINT32_MAX;
    bool is_compat = is_narrow && layout->sp_register == AARCH64_SP;
    unsigned number = 0;

    *word++ = !sp         ? PERF_SAMPLE_REGS_ABI_NONE
              : is_narrow ? PERF_SAMPLE_REGS_ABI_32
                          : PERF_SAMPLE_REGS_ABI_64;
    for (uint64_t left = sp ? layout->registers_mask : 0; left; left >>= 1, number++) {
        if (!(left & 1))
            continue;
        if (number == layout->sp_register || (is_compat && number == ARM_SP))
            *word++ = sp;
        else if (number == encoder.code.filter.cpu.pc_register || (is_compat && number == ARM_PC))
            *word++ = pc;
        else
            *word++ = 0;
    }
    return word;
}

static uint64_t *put_stack(uint64_t *word, const struct watched_thread *thread, uint64_t sp,
                           uint32_t room)
{
    int memory = sp ? file_open("/proc/%d/task/%d/mem", thread->process, thread->id) : -1;
    ssize_t size = memory < 0 ? 0 : pread(memory, word + 1, room, (off_t)sp);

    if (memory >= 0)
        close(memory);
    *word++ = sp ? room : 0;
    if (!sp)
        return word;
    word += room / sizeof *word;
    *word++ = size < 0 ? 0 : (uint64_t)size;
    return word;
}

const struct sample_start *snapshot_take(const struct counters *counters, unsigned event,
                                         const struct watched_thread *thread, void *room)
{
    const struct perf_event_attr *attr = &counters->events->items[event].attr;
    struct sample_start *sample = room;
    uint64_t *word = &sample->id, *chain, sp, pc;

    read_registers(thread, &sp, &pc);
    if (attr->sample_type & PERF_SAMPLE_ID)
        *word++ = counters_first_id(counters, event);
    if (attr->sample_type & PERF_SAMPLE_CPU)
        *word++ = 0;
    *word++ = 1; /* The period. */
    chain = word++;

    unsigned depth = kernel_stack_read(thread->process, thread->id, word + 1, KERNEL_FRAMES_MAX);

    if (!depth && !pc)
        return NULL;
    sample->ip = depth ? word[1] : pc;
    if (depth) {
        *word = (uint64_t)PERF_CONTEXT_KERNEL;
        word += 1 + depth;
    }
    if (pc && !attr->exclude_callchain_user) {
        *word++ = (uint64_t)PERF_CONTEXT_USER;
        *word++ = pc;
    }
    *chain = (uint64_t)(word - chain - 1);
    if (attr->sample_type & PERF_SAMPLE_REGS_USER)
        word = put_registers(word, &encoder.packer.codec.layouts[event], sp, pc);
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        word = put_stack(word, thread, sp, MIN(attr->sample_stack_user, STACK_BYTES_MAX));
    sample->header = (struct perf_event_header){
        PERF_RECORD_SAMPLE,
        MISC_SNAPSHOT | (depth ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
        (uint16_t)((uint8_t *)word - (uint8_t *)room)};
    sample->process = (uint32_t)thread->process;
    sample->thread = (uint32_t)thread->id;
    return sample;
}
