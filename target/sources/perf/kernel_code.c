#include "target/sources/perf/kernel_code.h"

#include <unistd.h>

#include "shared/sparse.h"
#include "target/link/sender.h"
#include "target/metadata/synthesize.h"

struct ksymbol_record {
    struct perf_event_header header;
    uint64_t start;
    uint32_t size;
    uint16_t type, flags;
    char name[];
};

static bool has_ids;
static SPARSE int fds[CPUS_MAX];
static unsigned fd_count;

/* A task's events hear only of the programs that it loads itself, but it runs those of others too.
 * So these are events of the CPUs. */
void kernel_code_watch(const struct counters *counters)
{
    const struct event_list *events = counters->events;
    /* The first helper is the one that tracks tasks. */
    struct perf_event_attr attr = events->items[events->count].attr;
    bool samples_kernel = false;

    for (unsigned i = 0; i < events->count; i++)
        samples_kernel |= !events->items[i].attr.exclude_kernel;
    attr.mmap = attr.mmap_data = attr.mmap2 = false;
    attr.comm = attr.comm_exec = attr.task = attr.inherit = false;
    attr.ksymbol = true;
    has_ids = attr.sample_type & PERF_SAMPLE_ID;
    for (unsigned i = 0; samples_kernel && i < counters->rings.count; i++) {
        const struct ring *ring = &counters->rings.items[i];

        if (ring->kind != RING_TRACKING)
            continue;
        fds[fd_count] = kernel.open_event(&attr, ANY_TASK, ring->cpu, -1);
        if (fds[fd_count] >= 0)
            kernel.control(fds[fd_count++], PERF_EVENT_IOC_SET_OUTPUT, ring->fd);
    }
}

void kernel_code_close(void)
{
    while (fd_count)
        close(fds[--fd_count]);
}

void kernel_code_take(const struct perf_event_header *record)
{
    struct ksymbol_record *copy = ring_copy(record);
    uint64_t *time = (void *)((char *)copy + record->size - synthesized_trailer.time_from_end);

    /* The desk was not told of the event's id. Readers take 0 for the first event. */
    if (has_ids)
        time[1] = 0;
    /* If it was there before the recording, this is the last chance to learn its name. */
    if (copy->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
        sender_kernel_symbol(&(struct kernel_symbol){
            .start = copy->start, .size = copy->size, .name = copy->name, .module = "bpf"});
    sender_change(&copy->header);
    sender_modules_changed();
}
