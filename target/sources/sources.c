#include "target/sources/sources.h"

#include <limits.h>

#include "target/say.h"

/* One drain changes between sources at most this often, so that it ends however fast they fill. */
enum { MERGE_STEPS_MAX = 4096 };

static const struct source *open_sources[SOURCES_MAX];
static unsigned count, drain_count;

bool sources_open(const struct source *const *table)
{
    for (count = 0; *table; table++) {
        enum source_status status = (*table)->open();

        if (status == SOURCE_FAILED)
            return false;
        if (status != SOURCE_NOT_WANTED)
            open_sources[count++] = *table;
        if (status == SOURCE_OPEN_ALONE)
            break;
    }
    return count > 0 || say("this agent was built without a source for what was asked");
}

void sources_announce(void)
{
    for (unsigned i = 0; i < count; i++)
        open_sources[i]->announce();
}

void sources_track(void)
{
    for (unsigned i = 0; i < count; i++)
        if (open_sources[i]->track)
            open_sources[i]->track();
}

void sources_start(void)
{
    for (unsigned i = 0; i < count; i++)
        open_sources[i]->start();
}

void sources_follow_pauses(void)
{
    for (unsigned i = 0; i < count; i++)
        if (open_sources[i]->follow_pauses)
            open_sources[i]->follow_pauses();
}

/* Drains the source with the oldest record, up to the oldest of any other. False, with nothing
 * done, unless two sources have records. */
static bool merge_step(void)
{
    const struct source *first = NULL;
    uint64_t first_time = END_OF_TIME, second_time = END_OF_TIME;

    for (unsigned i = 0; i < count; i++) {
        uint64_t time = open_sources[i]->next_time();

        if (time < first_time) {
            second_time = first_time;
            first_time = time;
            first = open_sources[i];
        } else if (time < second_time) {
            second_time = time;
        }
    }
    if (!first || second_time == END_OF_TIME)
        return false;
    first->drain(second_time);
    return true;
}

void sources_drain(void)
{
    drain_count++;
    for (unsigned step = 0; count > 1 && step < MERGE_STEPS_MAX && merge_step(); step++)
        ;
    for (unsigned i = 0; i < count; i++)
        open_sources[i]->drain(END_OF_TIME);
}

unsigned sources_drain_count(void)
{
    return drain_count;
}

int sources_service(void)
{
    int least_ms = INT_MAX;

    for (unsigned i = 0; i < count; i++) {
        int timeout_ms = open_sources[i]->service();

        if (timeout_ms < least_ms)
            least_ms = timeout_ms;
    }
    return least_ms;
}

unsigned sources_watch(struct pollfd *fds)
{
    unsigned filled = 0;

    for (unsigned i = 0; i < count; i++)
        filled += open_sources[i]->watch(fds + filled);
    return filled;
}

bool sources_need_only_drain(void)
{
    for (unsigned i = 0; i < count; i++)
        if (!open_sources[i]->needs_only_drain || !open_sources[i]->needs_only_drain())
            return false;
    return true;
}

bool sources_are_half_full(void)
{
    for (unsigned i = 0; i < count; i++)
        if (open_sources[i]->is_half_full && open_sources[i]->is_half_full())
            return true;
    return false;
}

bool sources_have_task_records(void)
{
    for (unsigned i = 0; i < count; i++)
        if (open_sources[i]->has_task_records && open_sources[i]->has_task_records())
            return true;
    return false;
}

bool sources_may_change(uint32_t process)
{
    for (unsigned i = 0; i < count; i++)
        if (open_sources[i]->may_change && open_sources[i]->may_change(process))
            return true;
    return false;
}

bool sources_map_again(const struct mapping_record *mapping)
{
    for (unsigned i = 0; i < count; i++)
        if (open_sources[i]->is_mapped_again && open_sources[i]->is_mapped_again(mapping))
            return true;
    return false;
}

void sources_count_lost(void)
{
    for (unsigned i = 0; i < count; i++)
        if (open_sources[i]->count_lost)
            open_sources[i]->count_lost();
}

void sources_stop(void)
{
    for (unsigned i = 0; i < count; i++)
        open_sources[i]->stop();
}

bool sources_finish(void)
{
    bool all_done = true;

    for (unsigned i = 0; i < count; i++)
        if (open_sources[i]->finish && !open_sources[i]->finish())
            all_done = false;
    return all_done;
}

void sources_close(void)
{
    for (unsigned i = 0; i < count; i++)
        if (open_sources[i]->close)
            open_sources[i]->close();
}
