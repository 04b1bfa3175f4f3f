#include "target/sources/perf/features.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "target/files.h"
#include "target/native_cpu.h"

enum { FINE_TIMER_NANOSECONDS = 100000 };

/* The least that any kernel with perf events accepts from anyone who may use them. */
static const struct perf_event_attr plain = {
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_CPU_CLOCK,
    .disabled = true,
    .exclude_kernel = true,
};

int features_sysctl(const char *name, int fallback)
{
    return text_number(file_line("/proc/sys/kernel/%s", name), fallback);
}

int features_paranoia(void)
{
    return features_sysctl("perf_event_paranoid", 2);
}

uint32_t features_timer_tick(void)
{
    struct timespec step = {0};

    clock_getres(CLOCK_MONOTONIC, &step);
    return step.tv_nsec > FINE_TIMER_NANOSECONDS ? (uint32_t)step.tv_nsec : 0;
}

bool features_accepts(const struct perf_event_attr *attr, int task, int cpu)
{
    int fd = kernel.open_event(attr, task, cpu, -1);

    return fd >= 0 && close(fd) == 0;
}

bool features_may_watch(int task, int cpu)
{
    return features_accepts(&plain, task, cpu) || (errno != EACCES && errno != EPERM);
}

int features_refusal(void)
{
    return features_accepts(&plain, 0, -1) ? 0 : errno;
}

bool features_usable(void)
{
    int error = features_refusal();

    if (!error)
        return true;
    if (error == ENOSYS)
        return say("this kernel has no perf events; build it with CONFIG_PERF_EVENTS=y");
    if (error != EACCES && error != EPERM)
        return say("perf_event_open: %m");
    return say("perf events are forbidden, with " PARANOID_SYSCTL " at %d; %s", features_paranoia(),
               error == EACCES ? "run as root, or: sysctl " PARANOID_SYSCTL "=1"
                               : "lower it, or allow perf_event_open in the container or sandbox");
}

void features_ask_for_stack(struct perf_event_attr *attr, uint32_t bytes)
{
    struct perf_event_attr wide = plain;

    /* A 32-bit agent may run on a 64-bit kernel, among 64-bit programs. */
    wide.sample_type = PERF_SAMPLE_REGS_USER;
    wide.sample_regs_user = attr->sample_regs_user = native_cpu.registers_64;
    if (sizeof(long) == 4 && !features_accepts(&wide, 0, -1))
        attr->sample_regs_user = native_cpu.registers_32;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_stack_user = bytes;
    attr->exclude_callchain_user = true;
}

bool features_have(enum feature feature)
{
    struct perf_event_attr attr = plain;

    attr.exclude_kernel = feature != FEATURE_KERNEL;
    attr.mmap2 = feature == FEATURE_MMAP2;
    attr.comm_exec = feature == FEATURE_COMM_EXEC;
    attr.context_switch = feature == FEATURE_SWITCH_RECORDS;
    attr.use_clockid = feature == FEATURE_CLOCK_CHOICE;
    if (attr.use_clockid)
        attr.clockid = CLOCK_MONOTONIC;
    attr.exclude_callchain_user = feature == FEATURE_KERNEL_CHAINS;
    if (feature == FEATURE_DATA_SOURCES)
        attr.sample_type = PERF_SAMPLE_DATA_SRC;
    if (feature == FEATURE_DUMMY)
        attr.config = PERF_COUNT_SW_DUMMY;
    if (feature == FEATURE_LOST_COUNT)
        attr.read_format = PERF_FORMAT_LOST;
    if (feature == FEATURE_STACK_COPIES)
        features_ask_for_stack(&attr, sizeof(uint64_t));
    if (feature == FEATURE_INHERITED_READS) {
        attr.inherit = true;
        attr.read_format = PERF_FORMAT_GROUP;
        attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    }
    return features_accepts(&attr, 0, -1);
}
