/* A pipeline that is fed for ever, as a live view's is. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <link.h>
#include <malloc.h>
#include <sys/auxv.h>

#include "host/pipeline/pipeline.h"

enum { PROCESSES_A_ROUND = 2000, ROUNDS = 60, KERNEL_IP = 0x70000000 };

struct live_run {
    struct recording recording;
    struct pipeline *pipeline;
    struct profile *profile;
    uint64_t time;
};

static void take_sample(void *context, const struct resolved_sample *sample)
{
    profile_add(context, sample);
}

static void feed(struct live_run *live, int32_t pid, struct record record)
{
    record.pid = record.tid = pid;
    record.time = ++live->time;
    record.event = record.event ? record.event : live->recording.events.items[0];
    pipeline_feed(live->pipeline, &record,
                  &(struct pipeline_sink){.sample = take_sample, .context = live->profile});
}

static void feed_sample(struct live_run *live, int32_t pid, unsigned event, uint16_t mode,
                        uint64_t ip)
{
    const uint64_t chain[] = {ip, 0x1100, 0x1200};

    feed(
        live, pid,
        (struct record){
            .type = PERF_RECORD_SAMPLE,
            .misc = mode,
            .event = live->recording.events.items[event],
            .sample = {.ip = ip, .period = 1, .chain = (const uint8_t *)chain, .chain_length = 3}});
}

static int start(void **state)
{
    static struct live_run live;
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE};
    struct error error;

    recording_init(&live.recording);
    recording_add_event(&live.recording, &attr, sizeof attr, NULL, &error);
    attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    recording_add_event(&live.recording, &attr, sizeof attr, "off-cpu", &error);
    live.pipeline = pipeline_create(&live.recording, &(struct pipeline_options){0}, &error);
    live.profile = profile_create(&live.recording, pipeline_provenance(live.pipeline));
    *state = &live;
    return !live.pipeline;
}

static int stop(void **state)
{
    struct live_run *live = *state;

    profile_destroy(live->profile);
    pipeline_destroy(live->pipeline);
    recording_deinit(&live->recording);
    return 0;
}

static void run_process(struct live_run *live, int32_t pid)
{
    feed(live, pid, (struct record){.type = PERF_RECORD_FORK, .task = {1, 1}});
    feed(live, pid,
         (struct record){
             .type = PERF_RECORD_COMM, .misc = PERF_RECORD_MISC_COMM_EXEC, .comm = "app"});
    feed(live, pid,
         (struct record){
             .type = PERF_RECORD_MMAP,
             .mmap = {.start = 0x1000, .length = 0x1000, .executable = true, .path = "/no/app"}});
    /* As ARM's signal trampolines and some allocators do; no sample lands there. */
    feed(live, pid,
         (struct record){
             .type = PERF_RECORD_MMAP,
             .mmap = {.start = 0x8000, .length = 0x1000, .executable = true, .path = "//anon"}});
    feed_sample(live, pid, 0, PERF_RECORD_MISC_USER, 0x10000 + (uint64_t)pid);
    feed_sample(live, pid, 1, PERF_RECORD_MISC_USER, 0x1010);
    feed(live, pid, (struct record){.type = PERF_RECORD_SWITCH});
    feed(live, pid, (struct record){.type = PERF_RECORD_EXIT});
}

static size_t heap_in_use(void)
{
    return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static void memory_stays_flat_under_a_fork_loop(void **state)
{
    struct live_run *live = *state;
    size_t settled = 0;
    int32_t pid = 2;

    for (unsigned round = 0; round < ROUNDS; round++) {
        vec_each(row, &live->profile->rows)
            row->weight = (struct weight){0};
        for (unsigned i = 0; i < PROCESSES_A_ROUND; i++)
            run_process(live, pid++);
        pipeline_sweep(live->pipeline, live->profile);
        assert_int_equal(live->profile->totals.items[0].samples, PROCESSES_A_ROUND);
        settled = round == 3 ? heap_in_use() : settled;
    }
    assert_in_range(heap_in_use(), 0, settled + settled / 10);
}

static void rows_and_waits_survive_a_sweep(void **state)
{
    struct live_run *live = *state;

    feed_sample(live, 7, 0, PERF_RECORD_MISC_USER, 0x1010);
    feed_sample(live, 8, 1, PERF_RECORD_MISC_USER, 0x1020);
    pipeline_sweep(live->pipeline, live->profile);
    feed_sample(live, 7, 0, PERF_RECORD_MISC_USER, 0x1010);
    feed(live, 8, (struct record){.type = PERF_RECORD_SWITCH});

    const struct profile_row *wait = vec_last(&live->profile->rows);

    assert_int_equal(live->profile->rows.items[0].weight.samples, 2);
    assert_string_equal(wait->event->name, "wall-time");
    assert_int_equal(wait->weight.period, 2);
    assert_int_equal(wait->task->tid, 8);
    assert_int_equal(wait->stack->depth, 3);
    assert_int_equal(wait->stack->frames[0]->address, 0x1020);
}

static void a_late_kernel_symbol_names_earlier_samples(void **state)
{
    struct live_run *live = *state;

    feed(live, -1,
         (struct record){
             .type = PERF_RECORD_MMAP,
             .misc = PERF_RECORD_MISC_KERNEL,
             .mmap = {.start = KERNEL_IP, .length = 0x1000, .path = "[kernel.kallsyms]"}});
    feed_sample(live, 7, 0, PERF_RECORD_MISC_KERNEL, KERNEL_IP + 4);

    const struct frame *leaf = live->profile->rows.items[0].stack->leaf;

    assert_null(leaf->symbol);
    vec_push(&live->recording.kernel_symbols,
             (struct kernel_symbol){KERNEL_IP, 8, "spin", "", STAMP_NONE});
    pipeline_flush(live->pipeline, &(struct pipeline_sink){0});
    assert_string_equal(leaf->symbol->name, "spin");
}

static void a_vdso_that_comes_in_pieces_is_used_once_it_is_whole(void **state)
{
    struct live_run *live = *state;
    const ElfW(Ehdr) *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
    size_t size = vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize;

    feed(live, 7,
         (struct record){
             .type = PERF_RECORD_MMAP,
             .misc = PERF_RECORD_MISC_USER,
             .mmap = {
                 .start = 0x7fff00000000, .length = 0x4000, .executable = true, .path = "[vdso]"}});
    feed_sample(live, 7, 0, PERF_RECORD_MISC_USER, 0x7fff00000800);

    struct object *object = live->profile->rows.items[0].stack->leaf->object;

    buffer_add(&live->recording.vdso, vdso, size / 2);
    pipeline_flush(live->pipeline, &(struct pipeline_sink){0});
    assert_null(object_image(object));
    buffer_add(&live->recording.vdso, (const char *)vdso + size / 2, size - size / 2);
    pipeline_flush(live->pipeline, &(struct pipeline_sink){0});
    assert_non_null(object_image(object));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(memory_stays_flat_under_a_fork_loop, start, stop),
        cmocka_unit_test_setup_teardown(rows_and_waits_survive_a_sweep, start, stop),
        cmocka_unit_test_setup_teardown(a_vdso_that_comes_in_pieces_is_used_once_it_is_whole, start,
                                        stop),
        cmocka_unit_test_setup_teardown(a_late_kernel_symbol_names_earlier_samples, start, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
