#include "target/sources/perf/off_cpu/accounts.h"

#include "target/link/sender.h"
#include "target/metadata/metadata.h"
#include "target/metadata/synthesize.h"

#define FIRST_STEP (4 * MILLISECOND)

enum { THREADS_FOR_A_STEP = 8, CROWDED_LINK_LEVEL = 8 };

uint64_t accounts_now;

static const struct counters *recording;
static unsigned event, sampled_threads;

void accounts_init(const struct counters *counters, unsigned off_cpu_event)
{
    recording = counters;
    event = off_cpu_event;
}

uint64_t accounts_step(void)
{
    unsigned level = sender_thinning_level();

    /* Each thread sends a sample for every step, so a sampled_threads needs longer ones. */
    return level ? (FIRST_STEP << level) * (1 + sampled_threads / THREADS_FOR_A_STEP) : FIRST_STEP;
}

void accounts_set_sampled_threads(unsigned count)
{
    sampled_threads = count;
}

static bool tell(struct watched_thread *thread, enum thread_time_kind kind, unsigned state,
                 uint64_t nanoseconds)
{
    unsigned trailer = recording->rings.time_from_end;
    struct account_record {
        struct perf_event_header header;
        struct thread_time body;
        int32_t process, thread;
        uint64_t time;
        uint32_t id_and_cpu[4]; /* The id stays 0, which readers take for the first event. */
    } record = {.body = {nanoseconds, state, kind},
                .process = thread->process,
                .thread = thread->id,
                .time = accounts_now};

    record.header.type = PERF_RECORD_SWITCH;
    record.header.size = (uint16_t)(offsetof(struct account_record, time) + trailer);
    if (recording->events->items[0].attr.sample_type & PERF_SAMPLE_CPU)
        record.id_and_cpu[trailer / 4 - 4] = thread->cpu;
    synthesize_after(accounts_now);
    synthesize_after(accounts_now);
    if (!sender_record(&record.header, NOT_A_SAMPLE))
        return false;
    thread->desk_follows = kind == THREAD_TIME_GOES_ON;
    return true;
}

/* The desk would take our next sample for one that comes in its time. */
static void take_over(struct watched_thread *thread)
{
    if (thread->desk_follows)
        tell(thread, THREAD_TIME_SAMPLED, THREAD_RUNNING, 0);
}

static bool send_held(struct watched_thread *thread, pooled_sample *held, uint32_t switches)
{
    if (!*held || !sender_takes_samples())
        return false;
    take_over(thread);

    struct sample_start *sample = sample_pool_take(held);

    sample->time = accounts_now;
    synthesize_after(accounts_now);
    sender_count_thinned(-1);
    if (!sender_sample(&sample->header, event, switches, false))
        return false;
    metadata_note_sample(&sample->header, &recording->events->items[event].attr, accounts_now);
    return true;
}

/* While the link takes no samples, the reservoir stays as it is and goes on filling. */
static void pay_waits(struct watched_thread *thread, unsigned state, struct wait_reservoir *waits)
{
    if (!sender_takes_samples())
        return;
    if (!send_held(thread, &waits->sample, waits->switches) ||
        !tell(thread, THREAD_TIME_SAMPLED, state, waits->time))
        thread->unsampled[state] += waits->time;
    waits->time = waits->switches = 0;
}

static bool pay_unsampled(struct watched_thread *thread, unsigned state)
{
    enum thread_time_kind kind =
        state == THREAD_RUNNING ? THREAD_TIME_SAMPLED : THREAD_TIME_UNSAMPLED;

    if (thread->unsampled[state] && !tell(thread, kind, state, thread->unsampled[state]))
        return false;
    thread->unsampled[state] = 0;
    return true;
}

static bool pay_all(struct watched_thread *thread)
{
    bool paid = true;

    for (unsigned state = 0; state < THREAD_STATES; state++) {
        if (state != THREAD_RUNNING) {
            pay_waits(thread, state, &thread->waits[state]);
            paid &= !thread->waits[state].sample;
        }
        paid &= pay_unsampled(thread, state);
    }
    return paid;
}

void accounts_release_stacks(struct watched_thread *thread, bool still_valid)
{
    for (unsigned state = 0; state < THREAD_RUNNING; state++) {
        struct wait_reservoir *waits = &thread->waits[state];

        if (still_valid)
            pay_waits(thread, state, waits);
        sample_pool_drop(&waits->sample);
        thread->unsampled[state] += waits->time;
        waits->time = waits->switches = 0;
    }
}

static bool happens_with_chance(uint64_t part, uint64_t whole)
{
    static uint32_t random;

    random = random * 1664525 + 1013904223;
    return (whole * (random >> 16)) >> 16 < part;
}

static void book_wait(struct watched_thread *thread, unsigned state, uint64_t length)
{
    struct wait_reservoir *waits = &thread->waits[state];
    struct wait_reservoir alone = {length, 1, thread->wait};
    uint64_t step = accounts_step();

    thread->wait = 0;
    if (length >= step && sender_takes_samples()) {
        pay_waits(thread, state, &alone);
        return;
    }
    waits->time += length;
    waits->switches++;
    if (!waits->sample || happens_with_chance(length, waits->time)) {
        sample_pool_drop(&waits->sample);
        waits->sample = alone.sample;
    } else {
        sample_pool_drop(&alone.sample);
    }
    if (waits->time >= step)
        pay_waits(thread, state, waits);
}

void accounts_enter(struct watched_thread *thread, unsigned state, uint64_t time)
{
    uint64_t length = time > thread->since ? time - thread->since : 0;
    unsigned last = thread->state;

    /* The desk finds the time of an unknown state as what is missing from the thread's life. */
    if (!thread->is_followed && last < THREAD_STATES) {
        if (thread->wait)
            book_wait(thread, last, length);
        else
            thread->unsampled[last] += length;
        if (last != THREAD_RUNNING && thread->unsampled[last] >= accounts_step())
            pay_unsampled(thread, last);
    }
    sample_pool_drop(&thread->wait);
    thread->since += length;
    thread->state = (uint8_t)state;
    thread->is_unseen = thread->snapshot_tried = thread->was_sampled = false;
}

/* Sends what one thread holds, each in its turn. A wait that goes on is handed over. */
static bool make_room(void)
{
    static struct watched_thread *next = threads;

    /* Much more would leave the link no room for other samples. */
    if (!sender_takes_samples() || sender_thinning_level() > CROWDED_LINK_LEVEL)
        return false;
    for (struct watched_thread *each = threads; each < threads_end(); each++) {
        struct watched_thread *thread = next;

        next = next + 1 < threads_end() ? next + 1 : threads;
        if (!thread->id)
            continue;
        if (thread->waits[THREAD_BLOCKED].sample || thread->waits[THREAD_PREEMPTED].sample) {
            pay_all(thread);
            return true;
        }
        if (thread->wait && !thread->was_sampled) {
            accounts_hand_over(thread);
            return !thread->wait;
        }
    }
    return false;
}

bool accounts_hold(struct watched_thread *thread, const struct sample_start *sample)
{
    /* Making room uses the scratch space, where a snapshot is. */
    while (!(thread->wait = sample_pool_put(sample, event)))
        if (sample == sample_pool_scratch() || !make_room())
            return false;
    return true;
}

void accounts_hand_over(struct watched_thread *thread)
{
    bool waits = thread->state != THREAD_RUNNING;

    if (thread->is_followed || !sender_takes_samples())
        return;
    if (!waits)
        accounts_enter(thread, THREAD_RUNNING, accounts_now);
    if (!pay_all(thread))
        return;
    if (waits) {
        uint64_t so_far = accounts_now > thread->since ? accounts_now - thread->since : 0;

        if (!send_held(thread, &thread->wait, 1) ||
            !tell(thread, THREAD_TIME_SAMPLED, thread->state, so_far))
            return;
        thread->since += so_far;
    }
    thread->is_followed = tell(thread, THREAD_TIME_GOES_ON, thread->state, 0);
}

void accounts_restate_wait(struct watched_thread *thread)
{
    uint64_t length = accounts_now > thread->since ? accounts_now - thread->since : 0;

    if (!thread->is_followed) {
        /* One that has a stack, or may yet get one, is handed over with that. */
        if (thread->wait || !thread->snapshot_tried || thread->state != THREAD_BLOCKED)
            return;
        accounts_enter(thread, THREAD_BLOCKED, accounts_now);
        if (!pay_all(thread))
            return;
        length = 0;
    }
    thread->is_followed = tell(thread, THREAD_TIME_GOES_ON, thread->state, length ?: 1);
    if (thread->is_followed)
        thread->since += length;
}

void accounts_leave_out(int process, int id)
{
    static struct watched_thread thread;

    thread.process = process;
    thread.id = id;
    if (sender_takes_samples())
        tell(&thread, THREAD_TIME_UNSAMPLED, THREAD_STATES, 0);
}

void accounts_before_timer(struct watched_thread *thread)
{
    if (!thread->is_followed && sender_takes_samples())
        take_over(thread);
}

void accounts_after_timer(struct watched_thread *thread)
{
    if (thread->state == THREAD_RUNNING)
        accounts_enter(thread, THREAD_RUNNING, accounts_now);
    pay_unsampled(thread, THREAD_RUNNING);
}

/* The flight recorder forgets its start, so the desk can't hold a thread to its whole life. */
static bool tell_end(struct watched_thread *thread, unsigned state, uint64_t time)
{
    bool has_life = !recording->targets->options->overwrite && time > thread->born;

    return tell(thread, THREAD_TIME_ENDS, state, has_life ? time - thread->born : 0);
}

void accounts_close(struct watched_thread *thread, uint64_t time)
{
    if (thread->state != THREAD_ENDED) {
        thread->is_followed = thread->end_is_told =
            thread->is_followed && time == accounts_now && tell_end(thread, thread->state, time);
        accounts_enter(thread, THREAD_ENDED, time);
        thread->is_followed = false;
    }
    if (!thread->end_is_told)
        thread->end_is_told = pay_all(thread) && tell_end(thread, THREAD_STATES, thread->since);
}
