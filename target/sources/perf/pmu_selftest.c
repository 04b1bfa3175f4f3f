#include "target/sources/perf/pmu_selftest.h"

#include <errno.h>
#include <unistd.h>

#include "target/events/pmu.h"
#include "target/sources/perf/ring.h"

enum { PERIOD = 100000, SPINS = 20000 };

/* An emulator on a busy machine can be late with an interrupt by tenths of a second. */
#define TIMEOUT (700 * MILLISECOND)

static int open_cycles(unsigned cpu)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE,
                                   .config = PERF_COUNT_HW_CPU_CYCLES,
                                   .sample_period = PERIOD,
                                   .sample_type = PERF_SAMPLE_IP};
    int fd = kernel.open_event(&attr, 0, (int)cpu, -1);

    if (fd < 0 && errno == EACCES) {
        attr.exclude_kernel = true;
        fd = kernel.open_event(&attr, 0, (int)cpu, -1);
    }
    for (unsigned i = 0; fd < 0 && core_pmus.count > 1 && i < core_pmus.count; i++) {
        attr.config = (uint64_t)core_pmus.items[i].type << 32;
        if (cpu_list_has(&core_pmus.items[i].cpus, cpu))
            fd = kernel.open_event(&attr, 0, (int)cpu, -1);
    }
    return fd;
}

static int await_sample(int fd)
{
    uint64_t deadline = kernel.now() + TIMEOUT;
    struct ring ring = {0};
    bool delivered = false;

    if (!ring_map(&ring, fd, (uint32_t)getpagesize()))
        return errno;
    while (!delivered && kernel.now() < deadline)
        for (unsigned i = 0; i < SPINS && !delivered; i++)
            delivered = ring_has_records(&ring);
    ring_unmap(&ring);
    return delivered ? PMU_WORKS : PMU_SILENT;
}

int pmu_selftest(const struct cpu_list *cpus)
{
    struct cpu_list allowed;
    int result = PMU_WORKS;

    cpu_list_allowed(&allowed);
    for (unsigned cpu = 0; cpu < CPUS_MAX && result == PMU_WORKS; cpu++) {
        struct cpu_list only = {0};
        int fd;

        if (!cpu_list_has(cpus, cpu) || !cpu_list_has(&allowed, cpu))
            continue;
        cpu_list_add(&only, cpu);
        if (!cpu_list_move_to(&only))
            continue;
        fd = open_cycles(cpu);
        result = fd < 0 ? errno : await_sample(fd);
        if (fd >= 0)
            close(fd);
    }
    cpu_list_move_to(&allowed);
    return result;
}
