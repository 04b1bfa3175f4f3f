#include "host/rotation/carried_waits.h"

#include "host/base/memory.h"
#include "host/perfdata/record_edit.h"
#include "host/rotation/carried_sample.h"

struct waiting_thread {
    struct account_fields state;  /* As an account without time would tell it. */
    struct carried_sample sample; /* Of its last wait, or empty. */
};

void carried_waits_init(struct carried_waits *waits, const struct recording *recording)
{
    /* An agent of release 0.1.0 keeps no accounts, and its recordings are read in another way. */
    vec_each(event, &recording->events)
        if (recording->has_stamps && strcmp((*event)->name, "off-cpu") == 0)
            waits->switches = *event;
}

static void destroy_thread(struct waiting_thread *thread)
{
    if (!thread)
        return;
    carried_sample_deinit(&thread->sample);
    free(thread);
}

static void forget_thread(struct carried_waits *waits, int32_t tid)
{
    destroy_thread(table_remove(&waits->threads, (uint32_t)tid, NULL));
}

static struct waiting_thread *thread_of(struct carried_waits *waits, const struct record *record)
{
    struct waiting_thread *thread = table_get(&waits->threads, (uint32_t)record->tid);

    if (!thread) {
        thread = memory_alloc(1, sizeof *thread);
        thread->state.account = (struct thread_time){0, THREAD_RUNNING, THREAD_TIME_GOES_ON};
        table_add(&waits->threads, (uint32_t)record->tid, thread);
    }
    thread->state.pid = record->pid;
    thread->state.tid = record->tid;
    thread->state.cpu = record->cpu;
    return thread;
}

static void take_wait(struct waiting_thread *thread, const struct record *record,
                      const struct lean_stack *lean)
{
    thread->state.account.state = THREAD_BLOCKED;
    carried_sample_set(&thread->sample, record, lean);
}

static void take_account(struct carried_waits *waits, const struct record *record)
{
    const struct thread_time *account = &record->account.time;

    if (account->kind == THREAD_TIME_ENDS)
        forget_thread(waits, record->tid);
    else
        thread_of(waits, record)->state.account =
            (struct thread_time){0, account->state, account->kind};
}

static void take_switch(struct carried_waits *waits, const struct record *record)
{
    struct waiting_thread *thread = table_get(&waits->threads, (uint32_t)record->tid);
    uint32_t state = !(record->misc & PERF_RECORD_MISC_SWITCH_OUT)        ? THREAD_RUNNING
                     : record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_PREEMPTED
                                                                          : THREAD_BLOCKED;

    if (thread)
        thread->state.account = (struct thread_time){0, state, THREAD_TIME_GOES_ON};
}

void carried_waits_take(struct carried_waits *waits, const struct record *record,
                        const struct lean_stack *lean)
{
    bool is_switch =
        record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;

    if (!waits->switches)
        return;
    if ((is_switch || record->type == PERF_RECORD_SAMPLE) && record->time > waits->now)
        waits->now = record->time;
    if (record->tid <= 0)
        return;
    if (record->type == PERF_RECORD_SAMPLE && record->event == waits->switches)
        take_wait(thread_of(waits, record), record, lean);
    else if (record->type == PERF_RECORD_SWITCH && record->account.is_given)
        take_account(waits, record);
    else if (is_switch)
        take_switch(waits, record);
    else if (record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_FORK)
        forget_thread(waits, record->tid);
}

static void write_account(const struct waiting_thread *thread, const struct recording *recording,
                          uint64_t now, struct journal *journal)
{
    struct account_fields state = thread->state;
    struct buffer record = {0};

    state.time = now;
    record_add_account(&record, recording, &state);
    journal_add_record(journal, record.items, record.count, NULL);
    vec_deinit(&record);
}

void carried_waits_write(const struct carried_waits *waits, const struct recording *recording,
                         struct journal *journal)
{
    table_each(slot, &waits->threads) {
        const struct waiting_thread *thread = slot->value;
        const struct thread_time *account = &thread->state.account;

        write_account(thread, recording, waits->now, journal);
        if (!thread->sample.bytes.count ||
            (account->kind == THREAD_TIME_GOES_ON && account->state == THREAD_RUNNING))
            continue;
        carried_sample_write(&thread->sample, recording, waits->now, 0, journal);
        /* A sample alone means that the thread is blocked. */
        if (account->state == THREAD_PREEMPTED)
            write_account(thread, recording, waits->now, journal);
    }
}

void carried_waits_deinit(struct carried_waits *waits)
{
    table_each(slot, &waits->threads)
        destroy_thread(slot->value);
    table_deinit(&waits->threads);
}
