/* Random histories of processes and their files go to the desk twice: whole, and with losses. The
 * agent's list of changes and the desk's handling of gaps are the real ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>

#include "host/base/memory.h"
#include "host/link/gaps.h"
#include "host/machine/machine.h"
#include "target/link/changes.h"

enum { SEEDS = 300, STEPS = 1500, PROCESSES_MAX = 64, SLOTS = 3, PATHS = 3, FIRST_PID = 100 };
enum { SLOT_SIZE = 0x10000 };

struct mapped {
    unsigned path;
    uint32_t stamp; /* STAMP_NONE if nothing is there. */
};

struct process {
    bool is_alive;
    unsigned name;
    struct mapped slots[SLOTS];
};

/* What reaches one desk. */
struct desk {
    struct recording recording;
    struct buffer records;
};

struct history {
    uint64_t random, time;
    unsigned process_count, loss_odds;
    struct process processes[PROCESSES_MAX];
    uint32_t stamps[PATHS], last_stamp;
    struct buffer record;

    struct desk whole, lossy;
    struct gaps gaps;
    enum { DELIVERING, LINK_DAMAGED, AGENT_DROPPING, KERNEL_DROPPING } state;
};

static unsigned below(struct history *history, unsigned limit)
{
    history->random = hash_mix(history->random, 0x1234567) + 1;
    return (unsigned)(hash_mix(history->random, 1) % limit);
}

static const char *path_of(unsigned path)
{
    static const char *const paths[PATHS] = {"/lib/a.so", "/lib/b.so", "/lib/c.so"};

    return paths[path];
}

static bool take_synthesized(void *desk, const uint8_t *bytes, size_t size, struct error *error)
{
    (void)error;
    buffer_add(&((struct desk *)desk)->records, bytes, size);
    return true;
}

static void put(struct history *history, uint64_t value, unsigned size)
{
    buffer_add_int(&history->record, value, size, NATIVE_BIG_ENDIAN);
}

static void begin(struct history *history, uint32_t type, uint16_t misc)
{
    history->record.count = 0;
    put(history, type, 4);
    put(history, misc | PERF_RECORD_MISC_USER, 2);
    put(history, 0, 2);
}

static void put_thread(struct history *history, unsigned process)
{
    put(history, FIRST_PID + process, 4);
    put(history, FIRST_PID + process, 4);
}

static void put_name(struct history *history, const char *name)
{
    char padded[16] = "";

    snprintf(padded, sizeof padded, "%s", name);
    buffer_add(&history->record, padded, sizeof padded);
}

/* The agent sends no sample while it drops records itself. */
static bool gets_through(const struct history *history, bool is_sample)
{
    return history->state == DELIVERING || (is_sample && history->state == KERNEL_DROPPING);
}

/* A change is the kernel's record; the others are samples, or what the agent makes up. */
static void send_record(struct history *history, unsigned process, bool is_change)
{
    struct buffer *record = &history->record;
    bool is_sample = bytes_u32(record->items, NATIVE_BIG_ENDIAN) == PERF_RECORD_SAMPLE;
    struct error error;

    put_thread(history, process);
    put(history, ++history->time, 8);
    bytes_store(record->items + 6, record->count, 2, NATIVE_BIG_ENDIAN);
    if (is_change || is_sample)
        buffer_add(&history->whole.records, record->items, record->count);
    if (is_change && history->state != KERNEL_DROPPING)
        changes_note((const void *)record->items);
    if (!gets_through(history, is_sample))
        return;
    assert_true(gaps_take_record(&history->gaps, (const uint8_t *)record->items, record->count,
                                 is_sample, &error));
    buffer_add(&history->lossy.records, record->items, record->count);
}

static void send_mapping(struct history *history, unsigned process, unsigned slot, bool is_change)
{
    struct mapped mapped = history->processes[process].slots[slot];
    struct stamped_file file = {path_of(mapped.path), mapped.stamp,
                                .identity.fingerprint = mapped.stamp};

    begin(history, PERF_RECORD_MMAP2, 0);
    put_thread(history, process);
    put(history, (slot + 1ULL) * SLOT_SIZE, 8);
    put(history, SLOT_SIZE, 8);
    for (unsigned i = 0; i < 3; i++)
        put(history, 0, 8); /* The offset, the device and the inode. */
    put(history, mapped.stamp, 8);
    put(history, 0, 8);
    put_name(history, file.path);
    send_record(history, process, is_change);
    vec_push(&history->whole.recording.stamped_files, file);
    /* The identity travels apart from its mapping, so either may be lost alone. */
    if (gets_through(history, false) && below(history, 8))
        vec_push(&history->lossy.recording.stamped_files, file);
}

static void send_name(struct history *history, unsigned process, uint16_t misc, bool is_change)
{
    char name[16];

    snprintf(name, sizeof name, "name%u", history->processes[process].name);
    begin(history, PERF_RECORD_COMM, misc);
    put_thread(history, process);
    put_name(history, name);
    send_record(history, process, is_change);
}

static void send_task(struct history *history, uint32_t type, unsigned process, unsigned parent)
{
    begin(history, type, 0);
    for (unsigned i = 0; i < 2; i++) {
        put(history, FIRST_PID + process, 4);
        put(history, FIRST_PID + parent, 4);
    }
    put(history, history->time, 8);
    send_record(history, process, true);
}

static void send_sample(struct history *history, unsigned process, unsigned slot)
{
    begin(history, PERF_RECORD_SAMPLE, 0);
    put(history, (slot + 1ULL) * SLOT_SIZE + 8, 8);
    send_record(history, process, false);
}

static void describe_afresh(struct history *history)
{
    for (unsigned i = 0; i < history->process_count; i++) {
        if (history->processes[i].is_alive)
            send_name(history, i, 0, false);
        for (unsigned slot = 0; slot < SLOTS && history->processes[i].is_alive; slot++)
            if (history->processes[i].slots[slot].stamp)
                send_mapping(history, i, slot, false);
    }
}

static void end_epoch(struct history *history, bool incomplete)
{
    uint8_t body[CHANGES_MESSAGE_MAX];
    size_t size = (size_t)(changes_end_epoch(body, incomplete) - body);

    if (history->state != LINK_DAMAGED)
        gaps_take_changes(&history->gaps, cursor_over(body, size, false));
}

static void begin_loss(struct history *history)
{
    unsigned kind = below(history, 8);

    if (kind == 0) {
        changes_note_unknown();
        end_epoch(history, true);
        history->state = KERNEL_DROPPING;
    } else if (kind < 3) {
        end_epoch(history, false);
        history->state = AGENT_DROPPING;
    } else {
        gaps_note_damage(&history->gaps);
        history->state = LINK_DAMAGED;
    }
}

static void end_loss(struct history *history)
{
    bool was_dropping = history->state == AGENT_DROPPING;
    bool was_in_kernel = history->state == KERNEL_DROPPING;

    history->state = DELIVERING;
    if (!was_in_kernel)
        end_epoch(history, was_dropping);
}

static void step_link(struct history *history)
{
    if (history->state == DELIVERING && !below(history, history->loss_odds))
        begin_loss(history);
    else if (history->state != DELIVERING && !below(history, 12))
        end_loss(history);
    else if (!below(history, 15))
        end_epoch(history, history->state == AGENT_DROPPING);
    else if (!below(history, 60))
        describe_afresh(history);
}

static void step_process(struct history *history)
{
    unsigned index = below(history, history->process_count), slot = below(history, SLOTS);
    unsigned other = below(history, history->process_count), path = below(history, PATHS);
    struct process *process = &history->processes[index];
    unsigned choice = below(history, 20);

    if (!process->is_alive && history->processes[other].is_alive) {
        *process = history->processes[other];
        send_task(history, PERF_RECORD_FORK, index, other);
    } else if (!process->is_alive) {
        return;
    } else if (choice < 5) {
        process->slots[slot] = (struct mapped){path, history->stamps[path]};
        send_mapping(history, index, slot, true);
    } else if (choice == 5) {
        process->slots[slot].stamp = STAMP_NONE; /* munmap() makes no record. */
    } else if (choice == 6) {
        history->stamps[path] = ++history->last_stamp;
    } else if (choice == 7) {
        *process = (struct process){.is_alive = true, .name = below(history, 1000)};
        send_name(history, index, PERF_RECORD_MISC_COMM_EXEC, true);
    } else if (choice == 8) {
        process->name = below(history, 1000);
        send_name(history, index, 0, true);
    } else if (choice == 9 && index) {
        process->is_alive = false;
        send_task(history, PERF_RECORD_EXIT, index, index);
    } else if (process->slots[slot].stamp) {
        send_sample(history, index, slot);
    }
}

static void desk_init(struct desk *desk)
{
    struct perf_event_attr attr = {
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME, .sample_id_all = true};
    struct error error;

    recording_init(&desk->recording);
    desk->recording.big_endian = NATIVE_BIG_ENDIAN;
    desk->recording.has_stamps = true;
    assert_non_null(recording_add_event(&desk->recording, &attr, sizeof attr, NULL, &error));
}

/* A path of NULL is no name. */
struct answer {
    uint64_t time, fingerprint;
    const char *path;
    char comm[16];
};

typedef VEC(struct answer) answer_list;

static struct answer answer_for(struct machine *machine, const struct record *sample)
{
    struct thread *thread = machine_thread(machine, sample->pid, sample->tid);
    const struct mapping *mapping = address_space_find(thread->space, sample->sample.ip);
    struct answer answer = {.time = sample->time};

    snprintf(answer.comm, sizeof answer.comm, "%s", machine_comm(machine, thread));
    for (unsigned i = 0; mapping && !mapping->object->identity.is_gone && i < PATHS; i++) {
        if (strcmp(mapping->path, path_of(i)) == 0)
            answer.path = path_of(i);
        answer.fingerprint = mapping->object->identity.fingerprint;
    }
    return answer;
}

static answer_list read_desk(struct desk *desk)
{
    struct error error;
    struct resolver *resolver = resolver_create(&(struct resolver_options){0}, &error);
    struct machine *machine = machine_create(&desk->recording, resolver);
    answer_list answers = {0};
    struct record record;

    for (size_t at = 0; at < desk->records.count; at += record.size) {
        const char *bytes = desk->records.items + at;

        assert_true(record_decode(&desk->recording, bytes, bytes_u16(bytes + 6, NATIVE_BIG_ENDIAN),
                                  &record));
        if (record.type == PERF_RECORD_SAMPLE)
            vec_push(&answers, answer_for(machine, &record));
        else
            machine_apply(machine, &record);
    }
    machine_destroy(machine);
    resolver_destroy(resolver);
    recording_deinit(&desk->recording);
    vec_deinit(&desk->records);
    return answers;
}

struct tally {
    unsigned named, unnamed;
};

static void compare(const answer_list *whole, const answer_list *lossy, uint64_t seed,
                    struct tally *tally)
{
    const struct answer *truth = whole->items;

    vec_each(answer, lossy) {
        while (truth->time != answer->time)
            truth++;
        assert_non_null(truth->path);
        /* Without a fingerprint, the name is marked as unchecked. */
        if ((answer->path &&
             (answer->path != truth->path ||
              (answer->fingerprint && answer->fingerprint != truth->fingerprint))) ||
            (answer->comm[0] != ':' && strcmp(answer->comm, truth->comm) != 0))
            fail_msg("seed %u: the sample at %u has a wrong name", (unsigned)seed,
                     (unsigned)answer->time);
        *(answer->path ? &tally->named : &tally->unnamed) += 1;
    }
}

static void run_history(uint64_t seed, struct tally *tally)
{
    struct history *history = memory_alloc(1, sizeof *history);

    history->random = seed;
    history->process_count = 2 + below(history, PROCESSES_MAX - 2);
    history->loss_odds = 20 + below(history, 300);
    history->last_stamp = STAMP_FIRST;
    for (unsigned i = 0; i < PATHS; i++)
        history->stamps[i] = ++history->last_stamp;
    desk_init(&history->whole);
    desk_init(&history->lossy);
    gaps_init(&history->gaps, &history->lossy.recording, take_synthesized, &history->lossy);
    end_epoch(history, false);
    history->processes[0].is_alive = true;
    send_name(history, 0, 0, true);
    for (unsigned i = 0; i < STEPS; i++) {
        step_link(history);
        step_process(history);
    }
    gaps_deinit(&history->gaps);

    answer_list whole = read_desk(&history->whole), lossy = read_desk(&history->lossy);

    compare(&whole, &lossy, seed, tally);
    vec_deinit(&whole);
    vec_deinit(&lossy);
    vec_deinit(&history->record);
    free(history);
}

static void no_sample_gets_a_name_that_it_would_not_have_had_without_the_losses(void **state)
{
    struct tally tally = {0};

    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        run_history(seed, &tally);
    /* The losses must have cost names, and most samples must keep theirs all the same. */
    assert_in_range(tally.unnamed, 1000, tally.named / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_sample_gets_a_name_that_it_would_not_have_had_without_the_losses),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
