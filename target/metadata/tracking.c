#include "target/metadata/tracking.h"

#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "target/link/sender.h"
#include "target/metadata/held_tasks.h"
#include "target/metadata/identities.h"
#include "target/metadata/jit_maps.h"
#include "target/metadata/tasks.h"
#include "target/sources/sources.h"

/* The kernel's longest: a path of PATH_MAX, and the trailer. */
enum { MAPPING_RECORD_MAX = sizeof(struct mapping_record) + 4096 + 64 };

static const struct perf_event_attr *clock_attr;
static uint64_t empty_at; /* Each record that waits was written after this. */
static bool in_gap, lost_again;

static struct mapping_age age_of(uint64_t time)
{
    struct timespec now;
    uint64_t age;

    /* The kernel's own clock for records can't be read from here. */
    if (!clock_attr->use_clockid || clock_gettime(clock_attr->clockid, &now) != 0)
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
    held_tasks_take(&copy.fixed.header, time);
    jit_maps_note_mapping(&copy.fixed, path);
}

void tracking_lose(void)
{
    held_tasks_settle_all();
    if (!in_gap)
        sender_gap();
    tasks_note_gap();
    in_gap = lost_again = true;
}

void tracking_begin(const struct perf_event_attr *attr)
{
    clock_attr = attr;
    empty_at = kernel.now();
    in_gap = false;
}

void tracking_need(uint32_t process)
{
    if (!in_gap)
        tasks_describe_now(process);
}

void tracking_take(const struct perf_event_header *record, uint64_t time)
{
    const struct task_record *task = (const void *)record;
    bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;

    if (in_gap && (is_mapping || record->type == PERF_RECORD_COMM)) {
        tasks_mark(task->process, true);
        return;
    }
    if (record->type == PERF_RECORD_FORK)
        tracking_need(task->parent_process);
    if (is_mapping)
        send_mapping(record, time);
    else
        held_tasks_take(record, time);
    if (record->type == PERF_RECORD_FORK && task->process != task->parent_process)
        mapped_file_note_fork(task->process, task->parent_process);
    tasks_note(record);
    jit_maps_note_task(record);
}

void tracking_synthesize(const struct mapping_record *fixed, const char *name)
{
    union synthesized_record record;

    synthesize_into(&record, fixed, name);
    tracking_take(&record.header, synthesized_trailer.time);
}

bool tracking_catch_up(void)
{
    uint64_t now = kernel.now();

    if (sources_have_task_records())
        sources_drain();
    empty_at = now;
    return !in_gap;
}

/* The loss ended when its source was drained. One more drain takes all that is older. */
bool tracking_close_gap(void)
{
    if (!in_gap)
        return false;
    lost_again = false;
    sources_drain();
    in_gap = lost_again;
    return true;
}
