#include "tests/unit/target/fake_kernel.h"

#include <string.h>

#include "target/events/pmu.h"

static struct event_list list;

static const struct evsel *parse(const char *text, unsigned count)
{
    memset(&list, 0, sizeof list);
    assert_true(event_list_parse(&list, text));
    assert_int_equal(list.count, count);
    return list.items;
}

static void assert_means(const char *text, uint32_t type, uint64_t config)
{
    const struct evsel *event = parse(text, 1);

    assert_string_equal(event->name, text);
    assert_int_equal(event->attr.type, type);
    assert_int_equal(event->attr.config, config);
}

static void assert_refused(const char *text, const char *why)
{
    const char *said;

    memset(&list, 0, sizeof list);
    assert_false(event_list_parse(&list, text));
    said = fake_said();
    assert_contains(said, why);
    assert_string_equal(strchr(said, '\n'), "\n");
}

TEST(generic_names_have_the_kernels_numbers)
{
    assert_means("cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    assert_means("branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES);
    assert_means("ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES);
    assert_means("cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
    assert_means("faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
    assert_means("major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
    assert_means("dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    assert_means("L1-dcache-loads", PERF_TYPE_HW_CACHE, 0);
    assert_means("LLC-store-misses", PERF_TYPE_HW_CACHE, 0x10102);
    assert_means("dTLB-misses", PERF_TYPE_HW_CACHE, 0x10003);
    assert_means("branch-load-misses", PERF_TYPE_HW_CACHE, 0x10005);
    assert_means("r1A8", PERF_TYPE_RAW, 0x1a8);
    assert_means("r0xffffffffffffffff", PERF_TYPE_RAW, UINT64_MAX);
}

static void assert_resolves(const char *name, const char *alias)
{
    struct perf_event_attr one = {0}, other = {0};

    assert_true(event_name_resolve(name, &one));
    assert_true(event_name_resolve(*alias ? alias : name, &other));
    assert_memory_equal(&one, &other, sizeof one);
}

TEST(every_listed_name_resolves)
{
    event_name_each(assert_resolves);
}

TEST(modifiers_terms_and_groups)
{
    const struct evsel *event =
        parse("cycles:upp, {cs/period=7,no-inherit/k,faults/freq=9/}:S,r1", 4);

    assert_true(event[0].attr.exclude_kernel && !event[0].attr.exclude_user);
    assert_int_equal(event[0].attr.precise_ip, 2);
    assert_true(event[1].attr.exclude_user && !event[1].attr.exclude_kernel);
    assert_true(event[1].inherit_named && !event[1].attr.inherit && !event[1].attr.freq);
    assert_int_equal(event[1].attr.sample_period, 7);
    assert_true(event[2].attr.freq && event[2].attr.sample_freq == 9);
    assert_true(event[1].reads_group && event[2].reads_group && !event[3].reads_group);
    assert_true(event[1].leader == 1 && event[2].leader == 1 && event[3].leader == 3);

    event = parse("cycles/inherit,name=mine/:uk", 1);
    assert_string_equal(event->name, "mine");
    assert_true(event->attr.inherit && !event->attr.exclude_user && !event->attr.exclude_kernel);
}

TEST(pmu_terms_follow_sysfs)
{
    fake_file(PMU_FOLDER "/cpu/type", "4\n");
    fake_file(PMU_FOLDER "/cpu/format/event", "config:0-7,32-35\n");
    fake_file(PMU_FOLDER "/cpu/format/edge", "config:18\n");
    fake_file(PMU_FOLDER "/cpu/format/latency", "config1:0-15\n");
    fake_file(PMU_FOLDER "/cpu/events/mem-loads", "event=0xcd,edge,latency=3\n");

    assert_means("cpu/event=0x2c1,edge/u", 4, 0x2000400c1);
    assert_means("cpu/config=0x55/", 4, 0x55);
    assert_means("mem-loads:u", 4, 0x400cd);
    assert_int_equal(list.items[0].attr.config1, 3);
    assert_means("cpu/mem-loads,latency=30,period=5/", 4, 0x400cd);
    assert_int_equal(list.items[0].attr.config1, 30);
    assert_refused("cpu/event=0x1000/", "the term 'event'");
    assert_refused("cpu/umask=1/", "the term 'umask'");
    assert_refused("gpu/event=1/", "no such event");
}

TEST(tracepoints_come_from_tracefs)
{
    assert_refused("sched:sched_switch", "mount -t tracefs");
    fake_file("/sys/kernel/debug/tracing/events/sched/sched_switch/id", "301\n");
    fake_file("/sys/kernel/debug/tracing/events/sched/sched_wakeup/id", "302\n");
    fake_file("/sys/kernel/debug/tracing/events/sched/enable", "0\n");

    assert_means("sched:sched_switch", PERF_TYPE_TRACEPOINT, 301);
    assert_string_equal(list.items[0].tracepoint, "sched/sched_switch");
    assert_means("sched:sched_wakeup/period=2/k", PERF_TYPE_TRACEPOINT, 302);
    assert_means("sched:sched_wakeup:k", PERF_TYPE_TRACEPOINT, 302);
    assert_true(list.items[0].attr.exclude_user);
    assert_string_equal(parse("sched:*_wakeup", 1)->name, "sched:sched_wakeup");
    assert_int_equal(parse("cs,{sched:*}", 3)[2].leader, 1);
    assert_refused("sched:sched_nothing", "no such event");
}

TEST(mistakes_get_one_line)
{
    static const char *const malformed[] = {"",   "cs,",       ",cs",    "{cs",    "cs}",
                                            "{}", "{cs,{cs}}", "{cs}:x", "{cs}cs", "cs cs"};
    char text[400] = "cs";

    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++)
        assert_refused(malformed[i], "write events as in");
    assert_refused("cyles", "cyles: no such event; `ptarget list`");
    assert_refused("cyles:u", "no such event");
    assert_refused("cycles-", "no such event");
    assert_refused("r", "no such event");
    assert_refused("r10000000000000000", "no such event");
    assert_refused("cycles:x", "the modifiers are");
    assert_refused("cycles/period=1", "closing /");
    assert_refused("cycles/period=0/", "the term 'period'");
    assert_refused("cycles/freq/", "the term 'freq'");
    for (size_t i = 0; i < EVENTS_MAX; i++)
        memcpy(text + 2 + 3 * i, ",cs", 3);
    assert_refused(text, "more than 32 events");
    memset(text, 'x', sizeof text - 1);
    assert_refused(text, "at most 157 characters");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_KERNEL_TEST(generic_names_have_the_kernels_numbers),
        FAKE_KERNEL_TEST(every_listed_name_resolves),
        FAKE_KERNEL_TEST(modifiers_terms_and_groups),
        FAKE_KERNEL_TEST(pmu_terms_follow_sysfs),
        FAKE_KERNEL_TEST(tracepoints_come_from_tracefs),
        FAKE_KERNEL_TEST(mistakes_get_one_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
