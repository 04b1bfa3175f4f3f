#include "target/metadata/tracking.h"

#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "target/link/sender.h"
#include "target/metadata/identities.h"
#include "target/metadata/tasks.h"
#include "target/notice.h"
#include "target/task_record.h"

/* The kernel's longest: a path of PATH_MAX, and the trailer. */
enum { MAPPING_RECORD_MAX = sizeof(struct mapping_record) + 4096 + 64 };

static struct counters *recording;
static void (*drain_rings)(void);
static uint64_t empty_at; /* Each record that waits was written after this. */
static bool in_gap, lost_again;

static struct mapping_age age_of(uint64_t time)
{
    const struct perf_event_attr *attr = &recording->events->items[0].attr;
    struct timespec now;
    uint64_t age;

    /* The kernel's own clock for records can't be read from here. */
    if (!attr->use_clockid || clock_gettime(attr->clockid, &now) != 0)
        return (struct mapping_age){0, kernel.now() - empty_at};
    age = (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec - time;
    return (struct mapping_age){age, age};
}

/* It goes as MMAP2 even from a kernel that has only MMAP, since that has no room for a stamp. */
static void send_mapping(const struct perf_event_header *record, uint64_t time)
{
    union {
        struct mapping_record fixed;
        char bytes[MAPPING_RECORD_MAX];
    } copy = {.fixed = {.protection = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE}};
    size_t fixed_size = record_name_offset(record->type), rest = record->size - fixed_size;
    char *path = copy.bytes + sizeof copy.fixed;

    if (rest > sizeof copy - sizeof copy.fixed)
        return;
    memcpy(&copy, record, fixed_size);
    memcpy(path, (const char *)record + fixed_size, rest);
    copy.fixed.header.type = PERF_RECORD_MMAP2;
    copy.fixed.header.size = (uint16_t)(sizeof copy.fixed + rest);
    copy.fixed.generation = identities_stamp(&copy.fixed, path, age_of(time));
    sender_change(&copy.fixed.header);
}

bool tracking_is_mapped_again(const struct mapping_record *mapping)
{
    const struct rings *rings = &recording->rings;
    struct mapping_record other;
    unsigned count = 0;

    for (const struct ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
        uint32_t at = 0;

        while (ring->kind == RING_TRACKING && ring_peek(ring, &at, &other.header, sizeof other))
            count += other.process == mapping->process && other.offset == mapping->offset &&
                     (other.header.type == PERF_RECORD_MMAP2
                          ? other.inode == mapping->inode
                          : other.header.type == PERF_RECORD_MMAP && other.start == mapping->start);
    }
    return count > 1;
}

void tracking_lose(void)
{
    if (!in_gap)
        sender_gap();
    in_gap = lost_again = true;
}

static void take_overflow(void)
{
    static bool told;

    tracking_lose();
    if (!told)
        notice("the kernel dropped some records of tasks and mappings, so the samples around them "
               "have no names; a larger -m helps");
    told = true;
}

static void take_gap(const struct ring *ring)
{
    if (ring->kind == RING_TRACKING)
        take_overflow();
}

void tracking_begin(struct counters *counters, void (*drain)(void))
{
    recording = counters;
    drain_rings = drain;
    empty_at = kernel.now();
    in_gap = false;
    counters->rings.at_gap = take_gap;
}

void tracking_take(const struct ring *ring, const struct perf_event_header *record)
{
    const struct task_record *task = (const void *)record;
    bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;

    if (record->type == PERF_RECORD_LOST) {
        if (!ring->was_at_gap)
            take_overflow();
    } else if (in_gap && (is_mapping || record->type == PERF_RECORD_COMM)) {
        tasks_mark(task->process, true);
    } else {
        if (is_mapping)
            send_mapping(record, ring->time);
        else
            sender_change(record);
        if (record->type == PERF_RECORD_FORK && task->process != task->parent_process)
            mapped_file_note_fork(task->process, task->parent_process);
        tasks_note(record);
    }
}

void tracking_drain(void)
{
    drain_rings();
}

bool tracking_catch_up(void)
{
    struct rings *rings = &recording->rings;
    uint64_t now = kernel.now();

    for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
        if (ring->kind == RING_TRACKING && ring_has_records(ring)) {
            drain_rings();
            break;
        }
    }
    empty_at = now;
    return !in_gap;
}

/* The loss ended when its ring was drained. One more drain takes all that is older. */
bool tracking_close_gap(void)
{
    if (!in_gap)
        return false;
    lost_again = false;
    drain_rings();
    in_gap = lost_again;
    return true;
}
