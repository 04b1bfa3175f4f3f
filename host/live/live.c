#include "host/live/live_link.h"

#include <inttypes.h>
#include <math.h>

#include "host/base/memory.h"
#include "host/input/live_input.h"
#include "host/profile/trust.h"
#include "shared/link/channel.h"

/* Beyond so many distinct stacks, the profile is thinned whatever its age. */
enum { ROWS_MAX = 100000 };
/* The first samples show after this long, even with a slow refresh. */
enum { FIRST_REFRESH_MS = 250, BITS_PER_BYTE_ON_A_LINE = 10, NS_PER_MS = 1000000 };

struct live {
    struct live_options options;
    struct receiver *receiver;
    struct live_input input;
    struct profile *profile;
    struct pipeline_sink sink;
    bool ended, failed, frozen, has_shown;
    bool swept; /* Since the view last heard of the profile. */
    struct error failure;

    /* Samples age by the board's clock while they come, and by the desk's while none do. */
    uint64_t faded_time; /* The board's, in nanoseconds. */
    uint64_t refreshed_ms;
    bool has_new_samples, zero_next;

    struct receiver_status counted; /* At the last refresh. */
    double byte_rate, sample_rate;
    struct buffer status;
};

static void take_sample(void *context, const struct resolved_sample *sample)
{
    struct live *live = context;

    if (sample->stack->leaf->kernel ? live->options.hide_kernel : live->options.hide_user)
        return;
    profile_add(live->profile, sample);
    live->has_new_samples = true;
}

static void fade(struct live *live, double kept)
{
    profile_fade(live->profile, kept);
    pipeline_sweep(live->input.pipeline, live->profile);
    live->swept = true;
}

static double kept_after(const struct live *live, uint64_t milliseconds)
{
    uint64_t half_life = live->options.half_life_ms;

    return half_life ? exp2(-(double)milliseconds / (double)half_life) : 1;
}

/* It runs before the newer samples are added, so that those count in full. */
static void fade_by_board(struct live *live, uint64_t time)
{
    uint64_t age_ms = time > live->faded_time ? (time - live->faded_time) / NS_PER_MS : 0;

    if (live->zero_next || !live->faded_time) {
        fade(live, 0);
        live->zero_next = false;
    } else if (age_ms >= live->options.refresh_ms) {
        fade(live, kept_after(live, age_ms));
    } else if (live->profile->rows.count >= ROWS_MAX) {
        fade(live, 0.5);
    } else {
        return;
    }
    live->faded_time = time ? time : 1;
}

static void start_profile(void *context, const struct recording *recording)
{
    struct live *live = context;

    live->profile = profile_create(recording, pipeline_provenance(live->input.pipeline));
}

static void drop_sample(void *context, const struct resolved_sample *sample)
{
    (void)context;
    (void)sample;
}

static bool follows_blocks(const struct live *live)
{
    return live->profile->provenance->heap || live->profile->provenance->kmem;
}

/* A frozen profile takes no samples, but the pipeline must still follow tasks and mappings, and
 * blocks of memory with their stacks. */
static const struct pipeline_sink *choose_sink(void *context, const struct record *record)
{
    static const struct pipeline_sink discard = {0}, resolve_only = {.sample = drop_sample};
    struct live *live = context;

    if (live->frozen && follows_blocks(live))
        return &resolve_only;
    if (live->frozen)
        return record->type == PERF_RECORD_SAMPLE ? NULL : &discard;
    if (record->type == PERF_RECORD_SAMPLE)
        fade_by_board(live, record->time);
    return &live->sink;
}

static void take_record(void *context, const void *bytes, size_t size,
                        const struct lean_stack *lean)
{
    struct live *live = context;

    if (!live->ended && !live_input_feed(&live->input, receiver_recording(live->receiver), bytes,
                                         size, lean, &live->failure))
        live->failed = live->ended = true;
}

struct live *live_create(const struct live_options *options)
{
    struct live *live = memory_alloc(1, sizeof *live);

    live->options = *options;
    live->options.receiver.record = take_record;
    live->options.receiver.context = live;
    if (options->launch)
        launch_connect(options->launch, &live->options.receiver);
    live->input = (struct live_input){.options = &live->options.pipeline,
                                      .start = start_profile,
                                      .choose_sink = choose_sink,
                                      .context = live};
    live->sink = (struct pipeline_sink){.sample = take_sample, .context = live};
    live->refreshed_ms = clock_ms();
    return live;
}

static void measure(struct live *live, uint64_t elapsed_ms)
{
    const struct receiver_status *now = receiver_status(live->receiver);
    double seconds = (double)(elapsed_ms ? elapsed_ms : 1) / 1e3;

    live->byte_rate = (double)(now->bytes - live->counted.bytes) / seconds;
    live->sample_rate = (double)(now->samples - live->counted.samples) / seconds;
    live->counted = *now;
}

static void refresh(struct live *live, uint64_t elapsed_ms)
{
    struct recording *recording = receiver_recording(live->receiver);

    if (!live->has_new_samples && !live->ended) {
        fade(live, live->options.zeroing ? 0 : kept_after(live, elapsed_ms));
        live->faded_time += live->faded_time ? elapsed_ms * NS_PER_MS : 0;
    }
    live->has_shown |= live->has_new_samples;
    if (follows_blocks(live)) {
        profile_clear_snapshots(live->profile);
        fade(live, 1);
    }
    pipeline_flush(live->input.pipeline, &live->sink);
    recording->jit_bytes_dropped += recording->jit_functions.count;
    recording->jit_functions.count = 0;
    live->has_new_samples = false;
    live->zero_next = live->options.zeroing;
}

enum live_news live_step(struct live *live, int timeout_ms, int wake_fd)
{
    if (!live->receiver &&
        !(live->receiver = receiver_create(&live->options.receiver, &live->failure))) {
        live->failed = live->ended = true;
        return LIVE_REFRESH;
    }

    struct error error;
    enum receiver_state state = receiver_step(live->receiver, timeout_ms, wake_fd, &error);
    uint64_t elapsed_ms = clock_ms() - live->refreshed_ms;
    bool first = live->has_new_samples && !live->has_shown && elapsed_ms >= FIRST_REFRESH_MS;
    enum live_news news = LIVE_NOTHING;

    if (state == RECEIVER_FAILED && !live->failed) {
        live->failed = true;
        live->failure = error;
    }
    live->ended |= state >= RECEIVER_ENDED;
    if (first || live->ended || elapsed_ms >= live->options.refresh_ms) {
        measure(live, elapsed_ms);
        if (live->profile && !live->frozen)
            refresh(live, elapsed_ms);
        live->refreshed_ms += elapsed_ms;
        news = LIVE_REFRESH;
    }
    if (live->swept && news == LIVE_NOTHING)
        news = LIVE_SWEPT;
    live->swept = false;
    return news;
}

void live_note_hang_up(void)
{
    receiver_note_hang_up();
}

bool live_finish(struct live *live, struct error *error)
{
    bool ok = !live->failed;
    struct error later;

    *error = live->failure;
    live->ended = true;
    if (live->receiver) {
        if (receiver_stop_agent(live->receiver) &&
            !receiver_run(live->receiver, ok ? error : &later))
            ok = false;
        if (!receiver_finish(live->receiver, ok ? error : &later))
            ok = false;
    }
    profile_destroy(live->profile);
    live_input_deinit(&live->input);
    receiver_destroy(live->receiver);
    vec_deinit(&live->status);
    free(live);
    return ok;
}

const struct profile *live_profile(const struct live *live)
{
    return live->profile;
}

bool live_ended(const struct live *live)
{
    return live->ended;
}

bool live_ended_empty(const struct live *live)
{
    return live->ended && !live->has_shown;
}

static void add_bytes(struct buffer *out, double bytes)
{
    if (bytes < 1e3)
        buffer_printf(out, "%.0f B", bytes);
    else
        buffer_printf(out, "%.1f %s", bytes / (bytes < 1e6 ? 1e3 : 1e6), bytes < 1e6 ? "kB" : "MB");
}

const char *live_status(struct live *live)
{
    const struct receiver_status *counted = &live->counted;
    struct buffer *out = &live->status;

    out->count = 0;
    buffer_add_text(out, live->failed     ? "Cut"
                         : live->ended    ? "Ended"
                         : !live->profile ? "Waiting"
                         : live->frozen   ? "Frozen"
                                          : "Live");
    buffer_printf(out, "  %" PRIu64 " samples", counted->samples);
    if (!live->ended)
        buffer_printf(out, ", %.0f/s", live->sample_rate);
    buffer_printf(out, "  %" PRIu64 " lost  link ", counted->lost);
    add_bytes(out, live->ended ? (double)counted->bytes : live->byte_rate);
    if (!live->ended)
        buffer_add_text(out, "/s");
    if (!live->ended && counted->baud)
        buffer_printf(out, " (%.0f%%)",
                      100 * BITS_PER_BYTE_ON_A_LINE * live->byte_rate / counted->baud);
    if (counted->damaged_packets)
        buffer_printf(out, ", %" PRIu64 " bad frame%s", counted->damaged_packets,
                      counted->damaged_packets > 1 ? "s" : "");
    return buffer_text(out);
}

void live_warnings(struct live *live, struct buffer *lines)
{
    if (!live->profile)
        return;

    struct losses *losses = &receiver_recording(live->receiver)->losses;
    bool cut = losses->cut;

    losses->cut = cut && live->ended;
    trust_describe(live->profile, lines);
    losses->cut = cut;
    if (live->failed)
        buffer_printf(lines, "%s\n", live->failure.text);
}

void live_toggle_frozen(struct live *live)
{
    live->frozen ^= true;
}

bool live_toggle_zeroing(struct live *live)
{
    return live->options.zeroing ^= true;
}
