/* Opening events on grudging kernels: the ways in which sampling never starts. */
#include "tests/unit/target/fake_kernel.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "shared/scale.h"
#include "target/link/encoder.h"
#include "target/link/unknown_weight.h"
#include "target/sources/perf/hotplug.h"
#include "target/sources/perf/losses.h"
#include "target/sources/perf/sampling.h"
#include "target/sources/perf/totals.h"

enum { COMMAND = 100 };

static struct record_options options;
static struct record_settings settings;
static struct event_list events;
static struct targets targets;
static struct counters counters = {.events = &events, .targets = &targets};
static const struct perf_event_attr *const first = &events.items[0].attr;
static int injected;

static void prepare(const char *line)
{
    const struct option_group groups[] = {
        {record_target_specs, &options}, {record_sampling_specs, &options}, {0}};
    static char copy[256];
    char *words[32] = {"record"};
    struct option_result result;

    counters_close(&counters);
    memset(counters.ring_sizes, 0, sizeof counters.ring_sizes);
    memset(&options, 0, sizeof options);
    memset(&events, 0, sizeof events);
    snprintf(copy, sizeof copy, "%s", line);
    for (unsigned i = 1; (words[i] = strtok(i == 1 ? copy : NULL, " ")); i++)
        ;
    assert_true(options_parse(groups, words, true, &result));
    assert_null(record_options_check(&options, &settings));
    for (unsigned i = 0; i < options.events.count; i++)
        assert_true(event_list_parse(&events, options.events.items[i]));
}

static bool record(const char *line)
{
    prepare(line);
    return targets_init(&targets, &options, COMMAND) &&
           sampling_open(&counters, &options, &settings);
}

static void assert_records(const char *line, const char *notice)
{
    assert_true(record(line));
    if (*notice)
        assert_contains(fake_said(), notice);
    else
        assert_string_equal(fake_said(), "");
}

static void assert_fails(const char *line, const char *advice)
{
    assert_false(record(line));
    assert_contains(fake_said(), advice);
}

static const struct fake_event *opened(unsigned event, int cpu)
{
    for (unsigned i = 0; i < counters.count; i++)
        if (counters.items[i].event == event && counters.items[i].fd >= 0 &&
            fake.events[counters.items[i].fd].cpu == cpu)
            return &fake.events[counters.items[i].fd];
    return NULL;
}

static void fake_process(int process, int threads)
{
    char path[64], status[32];

    snprintf(path, sizeof path, "/proc/%d/status", process);
    snprintf(status, sizeof status, "Name:\tx\nTgid:\t%d\n", process);
    fake_file(path, status);
    for (int i = 0; i < threads; i++) {
        snprintf(path, sizeof path, "/proc/%d/task/%d", process, process + i);
        fake_file(path, "");
    }
}

static int release_counters(void **state)
{
    counters_close(&counters);
    return fake_kernel_tear_down(state);
}

#define REFUSAL(name)                                                           \
    static int name(const struct perf_event_attr *attr __attribute__((unused)), \
                    int task __attribute__((unused)), int cpu __attribute__((unused)))

TEST(a_good_kernel_samples_cycles_with_mappings_apart)
{
    assert_records("", "");
    assert_string_equal(events.items[0].name, "cycles");
    assert_int_equal(first->sample_type,
                     PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD);
    assert_true(first->read_format & PERF_FORMAT_LOST);
    assert_int_equal(counters.rings.count, 4);
    assert_true(opened(0, 1)->attr.enable_on_exec && opened(0, 1)->attr.inherit);
    assert_true(!opened(0, 1)->attr.mmap && opened(1, 1)->attr.mmap2);
    assert_int_not_equal(opened(0, 1)->output, opened(1, 1)->output);
}

REFUSAL(refuse_hardware)
{
    return attr->type == PERF_TYPE_SOFTWARE ? 0 : injected;
}

TEST(without_a_pmu_only_the_default_event_falls_back)
{
    fake.refuse = refuse_hardware;
    for (unsigned i = 0; i < 2; i++) {
        injected = i ? EOPNOTSUPP : ENOENT;
        assert_records("", "notice: sampling cpu-clock instead of cycles");
        assert_string_equal(events.items[0].name, "cpu-clock");
        assert_int_equal(opened(0, 0)->attr.type, PERF_TYPE_SOFTWARE);
        assert_fails("-e cycles", "device tree?); use -e cpu-clock");
    }
}

TEST(a_silent_pmu_is_noticed_within_a_second)
{
    fake.silent_cpus = 3;
    assert_records("", "delivers no samples");
    assert_true(fake.clock < SECOND);
    assert_int_equal(opened(0, 0)->attr.type, PERF_TYPE_SOFTWARE);
    assert_fails("-e instructions", "use -e cpu-clock");
    assert_records("-e cpu-clock", "");
}

REFUSAL(refuse_exclusions)
{
    bool excludes = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;

    return attr->type != PERF_TYPE_SOFTWARE && excludes ? EPERM : 0;
}

REFUSAL(refuse_all)
{
    return injected;
}

TEST(eperm_for_an_exclusion_is_no_want_of_permission)
{
    fake.refuse = refuse_exclusions;
    assert_records("-e cycles:u", "can't tell user space from the kernel");
    assert_false(opened(0, 0)->attr.exclude_kernel);
    fake.refuse = refuse_all;
    injected = EPERM;
    assert_fails("-e cycles:u", "kernel.perf_event_paranoid");
}

REFUSAL(refuse_as_paranoid)
{
    return !attr->exclude_kernel || task == -1 || task == 500 ? EACCES : 0;
}

REFUSAL(refuse_as_paranoid_and_exclusions)
{
    return refuse_as_paranoid(attr, task, cpu) ?: refuse_exclusions(attr, task, cpu);
}

TEST(paranoia_leaves_user_space_or_names_the_sysctl)
{
    fake_file("/proc/sys/kernel/perf_event_paranoid", "2\n");
    fake.refuse = refuse_as_paranoid;
    assert_records("", "user space only, as kernel.perf_event_paranoid is 2");
    assert_string_equal(events.items[0].name, "cycles:u");
    assert_records("-e cycles:u", "");
    assert_fails("-a", "kernel.perf_event_paranoid=0");
    assert_fails("-e cycles:k", "kernel.perf_event_paranoid=1");
    fake_process(500, 1);
    assert_fails("-p 500", "task 500 may not be watched");

    fake.refuse = refuse_as_paranoid_and_exclusions;
    assert_records("", "cpu-clock instead");
    assert_string_equal(events.items[0].name, "cpu-clock:u");

    fake.refuse = refuse_all;
    injected = EACCES;
    assert_fails("", "sysctl kernel.perf_event_paranoid=1");
}

TEST(switches_are_refused_where_they_would_give_nothing)
{
    fake.refuse = refuse_as_paranoid;
    assert_fails("-e cs", "cs happens in the kernel, which kernel.perf_event_paranoid");
    assert_fails("--off-cpu", "off-cpu happens in the kernel, which kernel.perf_event_paranoid");
}

REFUSAL(refuse_foreign_pmus)
{
    uint32_t pmu = attr->type == PERF_TYPE_HARDWARE ? (uint32_t)(attr->config >> 32) : attr->type;

    if (attr->type == PERF_TYPE_HARDWARE && pmu && injected)
        return injected;
    return pmu >= 8 && pmu != 8 + (unsigned)cpu ? ENOENT : 0;
}

TEST(big_little_is_one_event_on_both_pmus)
{
    fake_big_little();
    fake.refuse = refuse_foreign_pmus;
    injected = 0;
    assert_records("", "");
    assert_int_equal(events.count, 1);
    assert_int_equal(opened(0, 0)->attr.config, 8ULL << 32);
    assert_int_equal(opened(0, 1)->attr.config, 9ULL << 32);

    injected = ENOENT;
    assert_records("", "");
    assert_int_equal(opened(0, 1)->attr.config, PERF_COUNT_HW_CPU_CYCLES);

    assert_records("-e br_mis_pred,r11,op_spec,little/event=3/", "");
    assert_int_equal(opened(0, 0)->attr.config, 0x10);
    assert_int_equal(opened(0, 1)->attr.config, 0x22);
    assert_int_equal(opened(1, 0)->attr.type, 8);
    assert_int_equal(opened(1, 1)->attr.type, 9);
    assert_true(!opened(2, 0) && opened(2, 1) && opened(3, 0) && !opened(3, 1));
    assert_fails("-C 0 -e op_spec", "none of the chosen CPUs");
}

static unsigned missing;

REFUSAL(refuse_new_fields)
{
    const bool uses[] = {
        attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY,
        attr->mmap2,
        attr->comm_exec,
        attr->read_format & PERF_FORMAT_LOST,
        attr->sample_regs_user || attr->sample_stack_user || attr->exclude_callchain_user,
        attr->context_switch,
        attr->use_clockid,
    };

    for (unsigned i = 0; i < sizeof uses; i++)
        if (uses[i] && missing >> i & 1)
            return i == 0 ? ENOENT : i == 4 ? E2BIG : EINVAL;
    return 0;
}

TEST(an_old_kernel_loses_just_the_features_it_lacks)
{
    fake.refuse = refuse_new_fields;
    for (missing = 0; missing < 128; missing++) {
        assert_records("-g", missing & 16 ? "frame pointers" : "");
        assert_int_equal(opened(1, 0)->attr.config == PERF_COUNT_SW_DUMMY, !(missing & 1));
        assert_int_equal(opened(1, 0)->attr.mmap2, !(missing & 2));
        assert_int_equal(opened(1, 0)->attr.comm_exec, !(missing & 4));
        assert_int_equal(!(first->read_format & PERF_FORMAT_LOST), !!(missing & 8));
        assert_int_equal(settings.call_graph, missing & 16 ? CALL_GRAPH_FP : CALL_GRAPH_LEAN);
        assert_int_equal(opened(0, 0)->attr.use_clockid, !(missing & 64));
        assert_true(opened(1, 0)->attr.mmap && first->sample_type & PERF_SAMPLE_CALLCHAIN);
    }
    missing = 127;
    assert_fails("-k boottime", "Linux 4.1");
    assert_fails("--call-graph dwarf", "use --call-graph fp");
    assert_fails("--off-cpu", "Linux 4.3");
}

REFUSAL(refuse_high_rates)
{
    return attr->freq && attr->sample_freq > 750 ? EINVAL : 0;
}

TEST(the_rate_is_clamped)
{
    fake_file("/proc/sys/kernel/perf_event_max_sample_rate", "750\n");
    fake.refuse = refuse_high_rates;
    assert_records("-F 1000000", "750 Hz, the most that the sysctl");
    assert_int_equal(opened(0, 0)->attr.sample_freq, 750);
    assert_records("-e cycles,cpu-clock", "750 Hz");
    assert_records("-F max", "");
    assert_int_equal(first->sample_freq, 750);
}

TEST(a_clock_is_opened_by_its_period)
{
    assert_records("-e cpu-clock -F 200", "");
    assert_false(opened(0, 0)->attr.freq);
    assert_int_equal(opened(0, 0)->attr.sample_period, 5 * MILLISECOND);
    fake_file("/proc/sys/kernel/perf_event_max_sample_rate", "100\n");
    fake.refuse = refuse_hardware;
    injected = ENOENT;
    assert_records("", "sampling at 100 Hz");
    assert_int_equal(opened(0, 0)->attr.sample_period, 10 * MILLISECOND);
}

REFUSAL(refuse_locking_clocks)
{
    return attr->type != PERF_TYPE_SOFTWARE && attr->use_clockid && attr->clockid == CLOCK_REALTIME
               ? EINVAL
               : 0;
}

TEST(all_events_have_one_clock)
{
    assert_records("--off-cpu -k raw", "");
    for (unsigned i = 0; i < counters.count; i++) {
        assert_true(fake.events[counters.items[i].fd].attr.use_clockid);
        assert_int_equal(fake.events[counters.items[i].fd].attr.clockid, CLOCK_MONOTONIC_RAW);
    }
    assert_records("-k perf", "");
    assert_false(opened(0, 0)->attr.use_clockid);
    fake.refuse = refuse_locking_clocks;
    assert_fails("-k realtime", "use monotonic or monotonic_raw, or -e cpu-clock");
    assert_records("-k realtime -e cpu-clock", "");
}

REFUSAL(refuse_inherited_reads)
{
    return attr->inherit && attr->sample_type & PERF_SAMPLE_READ ? EINVAL : 0;
}

TEST(group_reads_turn_inherit_off)
{
    assert_records("-e {cpu-clock/inherit/,faults}:S", "");
    assert_true(opened(0, 0)->attr.inherit && opened(1, 0)->attr.inherit);
    fake.refuse = refuse_inherited_reads;
    assert_records("-e {cpu-clock/inherit/,faults}:S", "inherit off");
    assert_records("-e {cpu-clock,faults}:S", "inherit off");
    assert_true(first->read_format & PERF_FORMAT_GROUP);
    assert_int_equal(opened(1, 0)->attr.sample_period, 0);
    assert_ptr_equal(&fake.events[opened(1, 0)->group], opened(0, 0));
}

TEST(enosys_names_the_kernel_option)
{
    fake.refuse = refuse_all;
    injected = ENOSYS;
    assert_fails("", "CONFIG_PERF_EVENTS");
}

TEST(many_threads_raise_the_limit_on_descriptors)
{
    struct rlimit before, low;

    getrlimit(RLIMIT_NOFILE, &before);
    low = (struct rlimit){64, before.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &low), 0);
    fake_process(1000, 500);
    assert_records("-p 1000", "");
    assert_int_equal(counters.count, 500 * 2 * 2);
    assert_int_equal(counters.rings.count, 4);
    counters_close(&counters);
    setrlimit(RLIMIT_NOFILE, &before);
}

TEST(rings_shrink_alike_to_fit_the_allowance)
{
    fake.lockable = 2 * 516 * 1024;
    assert_records("-m 8M", "shrunk to 256 KiB");
    assert_int_equal(counters.rings.items[0].size, 256 * 1024);
    assert_int_equal(counters.rings.items[2].size, 256 * 1024);
    assert_true(opened(0, 0)->attr.wakeup_watermark < 256 * 1024);
    counters_close(&counters);
    fake.lockable = 100 * 1024;
    assert_fails("-g", "kernel.perf_event_mlock_kb");
}

TEST(a_large_ring_is_drained_in_small_parts)
{
    assert_records("-m 4M", "");
    assert_int_equal(counters.rings.items[0].size, 4 << 20);
    assert_int_equal(opened(0, 0)->attr.wakeup_watermark, 128 * 1024);
}

TEST(a_high_rate_gets_larger_rings)
{
    assert_records("-F 4000", "");
    assert_int_equal(counters.rings.items[0].size, 256 * 1024);
    assert_records("-F 20000 -g", "");
    assert_int_equal(counters.rings.items[0].size, 2048 * 1024);
    assert_records("-F 20000 -m 64K", "");
    assert_int_equal(counters.rings.items[0].size, 64 * 1024);
}

/* How many backup samples a second a CPU takes. They have 1 KiB of stack and some 250 bytes more.
 */
static unsigned backup_rate_that_lasts_a_second(void)
{
    const struct evsel *backup = &events.items[events.count + events.helper_count - 1];
    unsigned rate = (unsigned)(SECOND / backup->attr.sample_period);

    assert_int_equal(backup->ring, RING_BACKUP);
    assert_true(rate * (backup->attr.sample_stack_user + 256) < counters.ring_sizes[RING_BACKUP]);
    return rate;
}

TEST(two_cpus_share_the_backup_samples_and_the_memory_of_one)
{
    assert_records("-g -C 1", "");

    unsigned rate = backup_rate_that_lasts_a_second(), size = counters.ring_sizes[RING_BACKUP];

    assert_records("-g -C 0,1", "");
    assert_in_range(2 * backup_rate_that_lasts_a_second(), rate - 1, rate);
    assert_int_equal(2 * counters.ring_sizes[RING_BACKUP], size);
}

TEST(a_ring_always_holds_two_stack_copies)
{
    assert_records("-g -m 1", "too small");
    assert_true(counters.ring_sizes[RING_SAMPLES] > 2 * STACK_COPY_DEFAULT);
    assert_records("-m 3", "");
    assert_int_equal(counters.ring_sizes[RING_SAMPLES], 4 * getpagesize());
}

REFUSAL(let_tasks_come_and_go)
{
    if (task == 1002 && injected++ == 0)
        fake_file("/proc/1000/task/1077", "");
    return task == 1001 ? ESRCH : 0;
}

TEST(attaching_copes_with_tasks_that_come_and_go)
{
    fake_process(1000, 3);
    fake.refuse = let_tasks_come_and_go;
    injected = 0;
    assert_records("-p 1000,1000", "");
    assert_int_equal(counters.count, 3 * 2 * 2);
    assert_fails("-p 4", "-p 4: no such task");
    fake_file("/proc/1001/status", "Tgid:\t1000\n");
    assert_fails("-t 1001", "task 1001 has already ended");
}

REFUSAL(unplug_a_cpu)
{
    if (cpu == 3)
        fake_file("/sys/devices/system/cpu/online", "0\n");
    return cpu > 0 ? ENODEV : 0;
}

TEST(offline_cpus_are_left_out)
{
    fake_file("/sys/devices/system/cpu/online", "0,3\n");
    assert_records("-e cpu-clock -C 0-3", "aren't online");
    assert_true(opened(0, 0) && !opened(0, 1) && opened(0, 3));
    assert_fails("-C 1", "no such CPU is online");
    fake.refuse = unplug_a_cpu;
    assert_records("-e cpu-clock -a", "");
    assert_int_equal(counters.rings.count, 2);
}

/* Nothing here sends a uevent. */
static bool follow_cpus(struct hotplug *hotplug)
{
    fake.clock += SECOND;
    fake.events[opened(2, 0) - fake.events].enabled += SECOND;
    return hotplug_follow(hotplug, false);
}

TEST(a_cpu_that_comes_late_or_returns_keeps_the_ids_that_were_announced)
{
    static struct hotplug hotplug;
    struct sample_start sample = {.header = {PERF_RECORD_SAMPLE, 0, sizeof sample}};
    const struct counter *late = &counters.items[4];

    fake_file("/sys/devices/system/cpu/present", "0-1\n");
    fake_file("/sys/devices/system/cpu/online", "0\n");
    assert_records("-e cpu-clock,faults", "");
    assert_non_null(opened(0, 1));
    assert_records("-e cpu-clock,faults -a", "");
    assert_true(late->cpu == 1 && late->event == 1 && late->fd < 0);
    events.items[0].attr.mmap = true; /* As when it is announced. */
    hotplug_start(&hotplug, &counters);
    assert_false(follow_cpus(&hotplug));

    uint64_t announced = late->id;

    fake_file("/sys/devices/system/cpu/online", "0-1\n");
    assert_true(follow_cpus(&hotplug));
    assert_false(opened(0, 1)->attr.mmap);
    fake.events[late->fd].value = 5;
    assert_false(follow_cpus(&hotplug));
    /* Its time has stood still since, so it has been away. */
    assert_true(follow_cpus(&hotplug));
    fake.events[late->fd].value = 7;
    assert_int_equal(totals_of_event(&counters, 1).value, 12);

    sample.id = fake.events[late->fd].id;
    assert_int_not_equal(sample.id, announced);
    sample = *(const struct sample_start *)counters_restore_ids(
        &counters, &counters.rings.items[late->ring], &sample.header);
    assert_int_equal(sample.id, announced);
    assert_int_equal(counters_event_of(&counters, &sample), 1);
    close(hotplug.uevents);
}

TEST(the_kernels_count_of_losses_holds_only_if_a_ring_ended_full)
{
    assert_records("-e cpu-clock", "");
    losses_init(&counters);
    fake.events[counters.items[0].fd].lost = 19;
    losses_count_all();
    assert_int_equal(encoder.counts[COUNT_KERNEL], 0);
    counters.rings.items[counters.items[0].ring].was_full = true;
    losses_count_all();
    assert_int_equal(encoder.counts[COUNT_KERNEL], 19);
}

TEST(a_lost_sample_weighs_as_much_as_one_at_the_lowered_rate)
{
    struct {
        struct sample_start start;
        uint64_t period; /* The CPU is in the place of the id. */
    } sample = {.period = 1000};
    const struct {
        struct perf_event_header header;
        uint64_t id, count;
    } loss = {{PERF_RECORD_LOST, 0, sizeof loss}, .count = 10};
    struct sample_parts unknown;

    assert_records("-a", "");
    losses_init(&counters);
    for (unsigned i = 0; i < 100; i++)
        losses_weigh(counters.rings.items, 0, &sample.start);
    losses_note_divisor(1, 4);
    unknown_weight_note(0, &(struct sample_parts){.words[WORD_TIME] = 1});
    unknown_weight_take(0, &unknown);
    losses_take_record(counters.rings.items, &loss.header);
    losses_settle();
    assert_true(unknown_weight_take(0, &unknown));
    assert_int_equal(unknown.words[WORD_PERIOD], loss.count * 4 * sample.period);
}

REFUSAL(refuse_precision)
{
    return attr->precise_ip > 1 ? EOPNOTSUPP : 0;
}

TEST(precision_is_lowered)
{
    fake.refuse = refuse_precision;
    assert_records("-e cycles:ppp", "precise");
    assert_int_equal(opened(0, 0)->attr.precise_ip, 1);
}

TEST(samples_find_their_event_by_id)
{
    assert_records("--off-cpu -e cycles,faults", "");
    assert_string_equal(events.items[2].name, OFF_CPU_NAME);
    assert_true(opened(4, 0)->attr.context_switch);
    assert_int_equal(counters.rings.count, 2 * RING_KINDS);
    for (int cpu = 0; cpu < 2; cpu++) {
        for (unsigned event = 0; event < 3; event++) {
            struct sample_start sample = {.id = opened(event, cpu)->id};

            assert_int_equal(counters_event_of(&counters, &sample), event);
        }
    }
}

TEST(multiplexed_counts_are_scaled_but_not_for_being_on_another_pmu)
{
    struct counts total;

    fake_big_little();
    prepare("-e cycles");
    events.items[0].attr.read_format =
        PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    assert_true(targets_init(&targets, &options, COMMAND) && counters_open(&counters));
    assert_int_equal(counters.count, 2);
    for (unsigned i = 0; i < 2; i++) {
        struct fake_event *event = &fake.events[counters.items[i].fd];

        event->value = 500, event->enabled = 100, event->running = i ? 30 : 20;
    }
    total = totals_of_event(&counters, 0);
    assert_int_equal(scale_by(total.value, total.enabled, total.running), 2000);
    assert_int_equal(scale_by(3ULL << 60, 1000000000000, 3000000000000), 1ULL << 60);
    assert_int_equal(scale_by(2, 1000, 3), 667);
    assert_int_equal(scale_by(5, 5, 0), 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, fake_kernel_set_up, release_counters)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_good_kernel_samples_cycles_with_mappings_apart),
        CASE(without_a_pmu_only_the_default_event_falls_back),
        CASE(a_silent_pmu_is_noticed_within_a_second),
        CASE(eperm_for_an_exclusion_is_no_want_of_permission),
        CASE(paranoia_leaves_user_space_or_names_the_sysctl),
        CASE(switches_are_refused_where_they_would_give_nothing),
        CASE(big_little_is_one_event_on_both_pmus),
        CASE(an_old_kernel_loses_just_the_features_it_lacks),
        CASE(the_rate_is_clamped),
        CASE(group_reads_turn_inherit_off),
        CASE(enosys_names_the_kernel_option),
        CASE(many_threads_raise_the_limit_on_descriptors),
        CASE(rings_shrink_alike_to_fit_the_allowance),
        CASE(a_large_ring_is_drained_in_small_parts),
        CASE(a_high_rate_gets_larger_rings),
        CASE(two_cpus_share_the_backup_samples_and_the_memory_of_one),
        CASE(a_ring_always_holds_two_stack_copies),
        CASE(attaching_copes_with_tasks_that_come_and_go),
        CASE(offline_cpus_are_left_out),
        CASE(a_cpu_that_comes_late_or_returns_keeps_the_ids_that_were_announced),
        CASE(the_kernels_count_of_losses_holds_only_if_a_ring_ended_full),
        CASE(a_lost_sample_weighs_as_much_as_one_at_the_lowered_rate),
        CASE(a_clock_is_opened_by_its_period),
        CASE(all_events_have_one_clock),
        CASE(precision_is_lowered),
        CASE(samples_find_their_event_by_id),
        CASE(multiplexed_counts_are_scaled_but_not_for_being_on_another_pmu),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
