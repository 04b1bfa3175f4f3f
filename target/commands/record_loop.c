#include "target/commands/record_loop.h"

#include <sys/param.h>

#include "shared/sparse.h"
#include "target/control.h"
#include "target/link/flight_recorder.h"
#include "target/link/sender.h"
#include "target/link/transport.h"
#include "target/metadata/jit_maps.h"
#include "target/metadata/kernel_symbols.h"
#include "target/signals.h"
#include "target/sources/sources.h"

enum {
    /* Slow work rests this long between its slices, to leave the CPU to others: all of it under -r,
     * and else the names of the kernel's and a JIT compiler's functions. */
    REST_MS = 8,
    /* In resend_mappings(), samples wait in their sources for at most this many slices. */
    CATCH_UP_SLICES = 50,
    /* The longest time for which the loop only drains, without a whole turn. */
    DRAIN_ONLY_MS = 50,
};

/* How long metadata waits for room on a link whose desk has left or has asked us to stop. */
#define STOPPING_TIMEOUT (5 * SECOND)

/* The sender's entries come first, then that of --control, and then the sources'. */
enum { OWN_POLL_FDS = SENDER_POLL_FDS + 1 };
static SPARSE struct pollfd fds[OWN_POLL_FDS + SOURCES_POLL_FDS];

static int dumps_served; /* The value of signals_dumps at the last dump. */

/* A gap is any point after which the desk may lack mappings: records were dropped, it asked for a
 * key packet, a one-way link is due to repeat them, or the flight recorder has dumped or begun a
 * segment. It can't name samples until it has them again. So they go ahead of further samples, for
 * as long as the sources can hold those. The other metadata is sent again too, except by the flight
 * recorder, which keeps it by itself. */
static void resend_mappings(void)
{
    metadata_resend(!session.options.overwrite);
    for (unsigned i = 0; i < CATCH_UP_SLICES; i++)
        if (metadata_slice(METADATA_LAYOUT) != METADATA_HAS_MORE || sources_are_half_full())
            break;
}

static bool link_or_control_woke_us(void)
{
    for (unsigned i = 0; i < OWN_POLL_FDS; i++)
        if (fds[i].revents)
            return true;
    return false;
}

/* Stack copies wake us every few milliseconds, and a whole turn takes a dozen system calls. So
 * while nothing but samples wakes us, we drain them and sleep on. */
static void sleep_and_drain(int timeout_ms)
{
    unsigned count = OWN_POLL_FDS + sources_watch(fds + OWN_POLL_FDS);
    uint64_t start = kernel.now();
    int slept_ms = 0;

    fds[SENDER_POLL_FDS] = control_poll();
    while (signals_poll(fds, count, timeout_ms - slept_ms) && !link_or_control_woke_us() &&
           sources_need_only_drain()) {
        slept_ms = (int)((kernel.now() - start) / MILLISECOND);
        if (slept_ms >= MIN(timeout_ms, DRAIN_ONLY_MS))
            break;
        sources_drain();
    }
}

/* How long the turn may sleep. With any `need` but METADATA_WHEN_DUE, record_loop_send_metadata()
 * is waiting, and the turn sleeps only while the link has no room. `link_ms` is negative for no
 * limit. */
static int choose_timeout_ms(enum metadata_need need, enum metadata_state state, int work_ms,
                             int link_ms)
{
    bool is_awaited = need != METADATA_WHEN_DUE;
    int timeout_ms = session_timeout_ms(UINT64_MAX);

    if (state == METADATA_HAS_MORE)
        return session.settings.priority && !is_awaited ? REST_MS : 0;
    if (state == METADATA_DONE && is_awaited)
        return 0;
    timeout_ms = jit_maps_limit_sleep(MIN(timeout_ms, work_ms));
    return link_ms >= 0 ? MIN(timeout_ms, link_ms) : timeout_ms;
}

/* A pass over kallsyms takes a slow core tenths of a second. At our priority, no ordinary task
 * would run meanwhile. Lowers `*timeout_ms` to the end of a rest. */
static enum metadata_state send_slice(enum metadata_need need, int *timeout_ms)
{
    static uint64_t rest_until;
    bool may_rest = need == METADATA_WHEN_DUE && !flight_recorder_awaits_names();
    bool is_resting = may_rest && kernel.now() < rest_until;
    enum metadata_state state = metadata_slice(is_resting ? METADATA_LAYOUT : need);

    if (may_rest && state == METADATA_HAS_MORE && metadata_can_wait()) {
        rest_until = kernel.now() + REST_MS * MILLISECOND;
        is_resting = true;
        state = METADATA_DONE;
    }
    if (is_resting)
        *timeout_ms = MIN(*timeout_ms, REST_MS);
    return state;
}

static enum metadata_state turn(enum metadata_need need)
{
    sources_drain();

    int work_ms = sources_service();

    /* With METADATA_EVERYTHING the recording is over, and no sample waits for a name. */
    if (sender_take_gap() && need != METADATA_EVERYTHING)
        resend_mappings();

    enum metadata_state state = send_slice(need, &work_ms);

    sleep_and_drain(choose_timeout_ms(need, state, work_ms, sender_poll(fds)));
    sender_service();
    return state;
}

void record_loop_send_metadata(enum metadata_need need)
{
    int interrupts = signals_interrupts;
    uint64_t last_progress = kernel.now();
    enum metadata_state state;

    while ((state = turn(need)) != METADATA_DONE && signals_interrupts == interrupts) {
        if (state == METADATA_HAS_MORE || !sender_should_stop())
            last_progress = kernel.now();
        else if (kernel.now() - last_progress > STOPPING_TIMEOUT)
            break;
    }
}

void record_loop_flush(void)
{
    sources_drain();
    sources_service();
    sources_count_lost();
    sender_flush_weights();
}

/* For --control: pauses or resumes the events of that name. False if there are none. */
static bool switch_events(const char *name, bool on)
{
    sources_drain();

    bool found = session_mark_events(name, on);

    sources_follow_pauses();
    return found;
}

bool record_loop_owes_dump(void)
{
    return flight_recorder_awaits_names() || dumps_served != signals_dumps;
}

static void dump(void)
{
    record_loop_flush();
    sender_dump();
}

void record_loop_seek_names(void)
{
    if (!flight_recorder.awaits_names)
        metadata_resend_for_dump();
    flight_recorder.awaits_names = true;
    kernel_symbols_hurry();
}

void record_loop_run(void)
{
    while (!session_is_over() && !sender_should_stop()) {
        control_service(switch_events);
        if (turn(METADATA_WHEN_DUE) == METADATA_DONE && flight_recorder_awaits_names() &&
            !jit_maps_have_unsent_lines()) {
            dump();
            flight_recorder.awaits_names = false;
        }
        if (!flight_recorder_is_on() || dumps_served == signals_dumps)
            continue;
        /* The names of the kernel's and the JIT's functions can take seconds to find, and by then
         * the held samples would be overwritten. So those go at once, and the names in a second
         * dump. */
        dumps_served = signals_dumps;
        dump();
        record_loop_seek_names();
    }
    control_stop();
}

void record_loop_finish_sources(void)
{
    int interrupts = signals_interrupts;

    while (!sources_finish() && !transport.gone && signals_interrupts == interrupts) {
        /* After a gap the sender refuses samples until this is called. The recording is over, so
         * the gap is taken here, where turn() would also resend the mappings. */
        sender_take_gap();
        turn(METADATA_WHEN_DUE);
    }
}
