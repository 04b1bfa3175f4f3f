#include "host/view/common/tracks.h"

#include "host/base/memory.h"
#include "host/profile/call_tree.h"

static int compare_tracks(const void *left, const void *right)
{
    const struct track *a = *(const struct track *const *)left;
    const struct track *b = *(const struct track *const *)right;

    if (a->event != b->event)
        return a->event->index < b->event->index ? -1 : 1;
    if (a->weight.period != b->weight.period)
        return a->weight.period > b->weight.period ? -1 : 1;
    return (a->task->tid > b->task->tid) - (a->task->tid < b->task->tid);
}

static int compare_times(const void *left, const void *right)
{
    uint64_t a = (*(const struct timed_sample *const *)left)->time;
    uint64_t b = (*(const struct timed_sample *const *)right)->time;

    return (a > b) - (a < b);
}

/* If `lasts`, the sample's period is its duration, and the range must include its end. */
static void extend_time_range(struct tracks *tracks, const struct timed_sample *timed, bool lasts)
{
    uint64_t end = timed->time + (lasts ? timed->period : 0);

    if (end < timed->time)
        end = timed->time;
    if (timed->time < tracks->first_time)
        tracks->first_time = timed->time;
    if (end > tracks->last_time)
        tracks->last_time = end;
}

void tracks_init(struct tracks *tracks, const struct profile *profile)
{
    struct table by_thread = {0};

    *tracks = (struct tracks){.first_time = profile->timed_samples.count ? UINT64_MAX : 0};
    vec_each(timed, &profile->timed_samples) {
        const struct profile_row *row = &profile->rows.items[timed->row];
        uint64_t key = (uint64_t)row->event->index << 32 | (uint32_t)row->task->tid;
        struct track *track = table_get(&by_thread, key);

        if (!track) {
            track = memory_alloc(1, sizeof *track);
            track->event = row->event;
            table_add(&by_thread, key, track);
            vec_push(tracks, track);
        }
        track->task = row->task;
        weight_add(&track->weight, (struct weight){1, timed->period});
        vec_push(&track->timed_samples, timed);
        extend_time_range(tracks, timed,
                          row->event->traits.lasts && !profile->recording->losses.thinned);
    }
    table_deinit(&by_thread);
    vec_sort(tracks, compare_tracks);
    vec_each(track, tracks)
        vec_sort(&(*track)->timed_samples, compare_times);
}

void tracks_deinit(struct tracks *tracks)
{
    vec_each(track, tracks) {
        vec_deinit(&(*track)->timed_samples);
        free(*track);
    }
    vec_deinit(tracks);
}
