#include "target/sources/ptrace/tracer.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "target/sources/ptrace/cpu_time.h"
#include "target/sources/ptrace/discovery.h"
#include "target/sources/ptrace/queue.h"
#include "target/sources/ptrace/thread_table.h"
#include "target/sources/ptrace/trace_request.h"
#include "target/sources/ptrace/unseen_time.h"
#include "target/sources/ptrace/waits.h"
#include "target/sources/session.h"

enum {
    ALL_CHILDREN = 0x40000000, /* __WALL */
    /* Looks at threads that weren't runnable get one part in this many of the time, */
    SEARCH_SHARE = 32,
    SEARCH_SHARE_FOR_WAITS = 8,
    SEARCH_SAVED_MAX = 100000, /* and may save up over this long. */
    /* With no reason to search, one thread is looked at this often, to find those that have ended.
     */
    BETWEEN_CHECKS = 50000,
    /* A process's clock lags while it runs on another CPU. It is believed after this long. */
    IDLE_TIME = 1000000,
    /* Reading a stat costs as much as a stop. That of a thread that just runs on may get this old.
     */
    STAT_PERIODS = 4,
    RESTARTS_MAX = 7,
    REFUSALS_TO_TELL = 16,
    PERIOD_MAX = 10000000,
    STUCK_SECONDS = 2,
};

struct tracer tracer;
static uint32_t search_paid_until, checked_at;
static unsigned search_at, refusals;
static bool has_alarm, has_cpu_hog;

static void read_clock(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    tracer.now = (uint32_t)time.tv_sec * 1000000 + (uint32_t)time.tv_nsec / 1000;
}

/* A thread's exec waits for us to take note of its siblings' ends, and holds a lock meanwhile that
 * we need to trace any of them. Only a fatal signal ends that deadlock. The agent then starts
 * another tracer. */
static void guard_against_exec(const struct traced_thread *thread)
{
    if (thread->stat.thread_count > 1 && !has_alarm) {
        alarm(STUCK_SECONDS);
        has_alarm = true;
    }
}

static void sample_without_stop(struct traced_thread *thread, enum sample_place place)
{
    cpu_time_update(thread, true);
    cpu_time_sample(thread, place, NULL);
}

static void ask_for_sample(struct traced_thread *thread)
{
    if (session.options.cpus && !cpu_list_has(&session.targets.cpus, thread->stat.cpu)) {
        cpu_time_update(thread, true);
        thread->weighed = thread->cpu_time;
    } else if (thread->stat.is_of_kernel) {
        sample_without_stop(thread, PLACE_KERNEL);
    } else if (thread->stat.is_too_wide) {
        queue->has_met[PROBLEM_TOO_WIDE] = true;
        sample_without_stop(thread, PLACE_UNKNOWN);
    } else if (thread->spared_turns) {
        thread->spared_turns--;
    } else if (!hold_begin(&thread->hold, thread->id)) {
        /* A thread that is just ending refuses as well. */
        if (errno != ESRCH && ++refusals >= REFUSALS_TO_TELL)
            queue->has_met[PROBLEM_REFUSED] = true;
        sample_without_stop(thread, PLACE_UNKNOWN);
    }
}

/* Its process's clock is far cheaper to read than its state, which can't change from or back to
 * runnable unless the clock moves. */
static bool may_have_changed(struct traced_thread *thread)
{
    struct traced_process *process = thread->process;

    cpu_time_read_clock(process);
    if (process->clock != thread->clock_seen || !thread->is_known) {
        thread->clock_seen = process->clock;
        thread->active_at = tracer.now;
        return true;
    }
    return !tracer.has_one_cpu && !thread->is_runnable &&
           (uint32_t)tracer_since(thread->active_at) < IDLE_TIME;
}

static bool has_recent_stat(const struct traced_thread *thread)
{
    return (uint32_t)tracer_since(thread->stat_read_at) < STAT_PERIODS * tracer.period;
}

/* If it has had nearly all the time, it is still running, or has only just begun to wait. */
static bool runs_on(const struct traced_thread *thread, uint32_t used, uint32_t elapsed)
{
    return thread->process->has_clock && thread->is_runnable && thread->stat.thread_count == 1 &&
           !thread->hold.state && used >= elapsed - elapsed / 16 && has_recent_stat(thread);
}

static void look(struct traced_thread *thread)
{
    uint32_t elapsed = tracer.now - thread->looked_at, clock_before = thread->clock_seen;
    bool was_runnable = thread->is_runnable, is_fresh = may_have_changed(thread);

    thread->looked_at = tracer.now;
    if (is_fresh && runs_on(thread, thread->clock_seen - clock_before, elapsed)) {
        has_cpu_hog = true;
    } else if (is_fresh) {
        guard_against_exec(thread);
        if (!thread_table_update(thread))
            return;
        /* Until then the command is a copy of the agent. */
        if (thread->id == session.workload.pid && thread->stat.has_not_executed)
            return;
        thread->is_runnable =
            thread->stat.state == 'R' || (thread->stat.state == 't' && thread->hold.state);
        cpu_time_update(thread, false);
    }
    if (thread->is_runnable)
        thread->runnable_time = MIN(thread->runnable_time + (int32_t)elapsed, PERIOD_MAX);
    waits_take_look(thread, elapsed, was_runnable, is_fresh);
    if (is_fresh && thread->is_runnable && thread->hold.state == HOLD_NONE)
        ask_for_sample(thread);
    else if (!thread->is_runnable)
        cpu_time_give_up(thread, 32 * tracer.period + 10 * CPU_TIME_STEP);
    unseen_time_check(thread);
}

/* Goes on through the other threads, for the runnable ones that haven't been found yet. */
static void search(int missing, uint32_t round_began)
{
    int32_t share = tracer.wants_waits ? SEARCH_SHARE_FOR_WAITS : SEARCH_SHARE;
    bool is_check_due = tracer_since(checked_at) >= BETWEEN_CHECKS;
    int32_t saved = tracer_since(search_paid_until);

    search_paid_until = tracer.now - (uint32_t)MIN(MAX(saved, -SEARCH_SAVED_MAX), SEARCH_SAVED_MAX);
    for (unsigned left = traced_count; left > 0; left--) {
        if (!(missing > 0 || tracer.wants_waits || is_check_due) ||
            tracer_since(search_paid_until) < 0)
            return;
        search_at = search_at + 1 < traced_count ? search_at + 1 : 0;

        struct traced_thread *thread = &traced_threads[search_at];

        if (!thread->id || (thread->looked_at == round_began && thread->is_known))
            continue;
        read_clock();

        uint32_t began = tracer.now;

        look(thread);
        missing -= thread->is_runnable;
        read_clock();
        search_paid_until += (uint32_t)(MIN(tracer_since(began), SEARCH_SAVED_MAX) * share);
        checked_at = tracer.now;
        is_check_due = false;
    }
}

/* The threads that were runnable a period ago, and the new ones, are the likeliest to be so now. */
static void take_turn(void)
{
    struct traced_thread *thread;
    int missing;

    has_cpu_hog = false;
    for (thread = traced_threads; thread < traced_threads + traced_count; thread++)
        if (thread->id && thread->is_runnable)
            look(thread);
    /* Next to nothing else can have run, so the search can wait for a few periods. */
    if (has_cpu_hog && tracer.has_one_cpu && !tracer.wants_waits)
        return;
    missing = discovery_step();
    for (thread = traced_threads; thread < traced_threads + traced_count; thread++) {
        if (thread->id && thread->is_new && !thread->is_known)
            look(thread);
        missing -= thread->id && thread->is_runnable;
    }
    search(missing, tracer.now);
}

/* A call that starts again at every stop would never end, as a long fork() on an old kernel. So the
 * thread is left alone for longer each time. */
static void note_outcome(struct traced_thread *thread, enum hold_outcome outcome)
{
    if (outcome == HOLD_UNHARMED)
        thread->restarts = 0;
    else if (thread->restarts < RESTARTS_MAX)
        thread->restarts++;
    thread->spared_turns = (uint8_t)((1 << thread->restarts) - 1);
}

/* Whether nothing can have happened to it, since its stat was read, that a sample depends on. */
static bool is_as_it_was(struct traced_thread *thread, const struct stop *stop)
{
    uint32_t summary_before = thread->memory_summary;

    thread->memory_summary = task_read_memory_summary(thread->process->id, thread->id);
    return thread->hold.state == HOLD_STOPPING && stop->is_visible && stop->phase == CALL_NONE &&
           thread->memory_summary == summary_before && has_recent_stat(thread);
}

static void take_stop(int id, int status)
{
    struct traced_thread *thread = thread_table_find(id);
    struct stop stop;

    stop.thread = id;
    stop.status = status;
    if (thread) {
        if (!WIFSTOPPED(status))
            thread->hold.state = HOLD_NONE;
        guard_against_exec(thread);
        hold_inspect(&thread->hold, &stop);
    }
    if (!thread || !(is_as_it_was(thread, &stop) || thread_table_update(thread))) {
        hold_dismiss(id, status);
        return;
    }

    bool is_for_sample = thread->hold.state == HOLD_STOPPING && !thread->wants_wait_stack;
    bool had_wait_stack = thread->has_wait_stack;

    if (!stop.is_visible || queue->should_stop) {
        /* There is only the call to see to. */
    } else if (thread->wants_wait_stack) {
        waits_take_stop(thread, &stop);
    } else {
        cpu_time_read_clock(thread->process);
        cpu_time_update(thread, true);
        cpu_time_sample(thread, stop.phase == CALL_NONE ? PLACE_PROGRAM : PLACE_KERNEL,
                        &stop.registers);
    }

    enum hold_outcome outcome = hold_release(&thread->hold, &stop, &thread->stat);

    if (is_for_sample)
        note_outcome(thread,
                     thread->hold.state && thread->hold.call.result > 0 ? HOLD_UNHARMED : outcome);
    waits_after_stop(thread, outcome, had_wait_stack);
}

/* False if no thread is being held. */
static bool take_stops(void)
{
    int status;
    long id;

    while ((id = syscall(SYS_wait4, -1, &status, WNOHANG | ALL_CHILDREN, NULL)) > 0)
        take_stop((int)id, status);
    return id == 0;
}

static bool settle_all(void)
{
    for (struct traced_thread *thread = traced_threads; thread < traced_threads + traced_count;
         thread++)
        if (thread->id && !thread_table_settle(thread))
            return false;
    return true;
}

/* True if a SIGCHLD has ended it. */
static bool sleep_until(uint32_t time)
{
    sigset_t wakers = {0};
    uint32_t length;

    if (has_alarm)
        alarm(0);
    has_alarm = false;
    read_clock();
    length = (uint32_t)MAX(-tracer_since(time), 0);
    sigaddset(&wakers, SIGCHLD);
    return sigtimedwait(&wakers, NULL,
                        &(struct timespec){length / 1000000, length % 1000000 * 1000}) > 0;
}

static _Noreturn void run(int agent, uint32_t period)
{
    uint32_t next_turn = tracer.now + period;
    bool has_agent = true;

    for (bool is_woken = true;; is_woken = sleep_until(next_turn)) {
        read_clock();
        if (is_woken) {
            has_agent = getppid() == agent;
            queue->should_stop |= !has_agent;
        }

        bool holds_threads = (!is_woken && !queue->should_stop) || take_stops();

        if (queue->should_stop) {
            discovery_end();
            queue->is_complete = !has_agent || settle_all();
            tracer.wakes_agent = !queue->is_complete || !holds_threads;
            next_turn = tracer.now + BETWEEN_CHECKS;
        } else if (tracer_since(next_turn) >= 0) {
            tracer.period = MIN(period << queue->slowdown, PERIOD_MAX);
            take_turn();
            next_turn += tracer.period;
            if (tracer_since(next_turn) >= 0)
                next_turn = tracer.now + tracer.period;
        }
        if (queue->is_complete && !holds_threads)
            _exit(0);
        if (has_agent && (tracer.wakes_agent || queue_is_half_full()))
            kill(agent, SIGCHLD);
        tracer.wakes_agent = false;
    }
}

int tracer_start(uint32_t period)
{
    int agent = (int)syscall(SYS_getpid), id;
    sigset_t blocked;

    tracer = (struct tracer){.period = period,
                             .has_one_cpu = session.targets.online_count == 1,
                             .wants_waits = session.options.off_cpu};
    read_clock();
    search_paid_until = checked_at = tracer.now;
    discovery_begin();
    task_close_files(0);
    if ((id = fork()) != 0)
        return id;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGALRM);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    /* A signal for the agent's group, or for all of its name, isn't meant for us. */
    setpgid(0, 0);
    syscall(SYS_prctl, PR_SET_NAME, "ptrace-sampler");
    syscall(SYS_prctl, PR_SET_PDEATHSIG, (long)SIGCHLD);
    discovery_close_other_files();
    run(agent, period);
}

/* A child tries, since its exit lets go of the process without stopping it. */
bool tracer_may_stop(int process)
{
    int status = 0, id;

    kernel_allow_tracers_below(getpid());
    if ((id = fork()) == 0)
        _exit(trace_request(TRACE_SEIZE, process, 0, 0) ? 0 : errno);
    if (id < 0 || waitpid(id, &status, 0) < 0)
        return false;
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
    return errno == 0;
}
