/* ptarget doctor: what this board can do, and what to change. */
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "target/commands/command.h"
#include "target/commands/sampler_choice.h"
#include "target/events/pmu.h"
#include "target/events/tracepoint.h"
#include "target/metadata/kallsyms.h"
#include "target/native_cpu.h"
#include "target/sources/perf/features.h"
#include "target/sources/perf/open_fallback.h"
#include "target/sources/perf/pmu_selftest.h"
#include "target/sources/ptrace/ptrace_source.h"

/* The rings of --off-cpu for one CPU, with their control pages. */
enum { RINGS_KIB = 512 + 128 + 2 * 32 + 4 * 4 };

SAY_FORMAT(3) static void report(const char *topic, bool is_well, const char *format, ...)
{
    char text[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    dprintf(STDOUT_FILENO, "%-3s %-13s %s\n", is_well ? "ok" : "no", topic, text);
}

static void check_permissions(void)
{
    bool in_kernel = features_have(FEATURE_KERNEL), all = in_kernel && features_may_watch(-1, 0);

    report("permissions", all, PARANOID_SYSCTL " is %d: %s", features_paranoia(),
           all         ? "we may watch the kernel and the whole system"
           : in_kernel ? "only our own tasks; for -a, run as root or set it to 0"
                       : "only our own tasks in user space; run as root, or set it to 0");
}

static void check_pmu(const char *name, const struct cpu_list *cpus)
{
    int result = pmu_selftest(cpus);

    if (result == PMU_WORKS)
        report("PMU", true, "%s delivers samples of cycles", name);
    else
        report("PMU", false, "%s: %s; cpu-clock is used instead", name,
               result == PMU_SILENT ? SILENT_PMU : fallback_pmu_reason(result));
}

static void check_clock(void)
{
    uint32_t tick = features_timer_tick();

    if (tick)
        report("cpu-clock", false, "up to %u Hz, the tick; build with CONFIG_HIGH_RES_TIMERS=y",
               (unsigned)(SECOND / tick));
    else
        report("cpu-clock", true, "up to %d Hz (kernel.perf_event_max_sample_rate)",
               features_sysctl("perf_event_max_sample_rate", 1000));
}

static void check_feature(const char *topic, enum feature feature, const char *with,
                          const char *without)
{
    bool has = features_have(feature);

    report(topic, has, "%s", has ? with : without);
}

/* As sampler_choose() would. True if ptrace can stand in. */
static bool check_sampler(void)
{
    const char *lack = sampler_perf_lack(true, true), *refusal = ptrace_source_refusal();
    const char *needs_it = sampler_perf_lack(false, false)  ? ""
                           : sampler_perf_lack(true, false) ? " for -g and --off-cpu"
                                                            : " for --off-cpu";

    if (!lack)
        report("sampler", true, "perf events");
    else if (refusal)
        report("sampler", false, "%s; cannot sample by ptrace: %s", lack, refusal);
    else
        report("sampler", true, "ptrace%s, as %s; it samples CPU time", needs_it, lack);
    return !refusal;
}

static void check_locked_memory(unsigned cpus)
{
    unsigned each = (unsigned)features_sysctl("perf_event_mlock_kb", 516);
    struct rlimit limit = {0};

    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (geteuid() == 0 || features_paranoia() < 0 || limit.rlim_cur > INT32_MAX) {
        report("mlock", true, "no limit on the rings");
        return;
    }
    each += (unsigned)(limit.rlim_cur >> 10) / cpus;
    report("mlock", each >= RINGS_KIB, "%u KiB of rings for each CPU%s", each,
           each >= RINGS_KIB
               ? ""
               : ", so -g gets small ones; raise ulimit -l or kernel.perf_event_mlock_kb");
}

int doctor_main(char **arguments)
{
    const struct option_group no_options = {0};
    struct kernel_anchor anchor;
    struct cpu_list online;
    struct utsname system;
    const char *text;
    bool usable, has_ptrace;

    if (command_parse(arguments, &no_options, "", NULL)[0]) {
        say("doctor takes no arguments");
        return EXIT_USAGE;
    }
    uname(&system);
    cpu_list_online(&online);
    usable = features_usable();
    report("kernel", usable, "Linux %s on %s, CPUs: %u; perf events %s", system.release,
           system.machine, cpu_list_count(&online), usable ? "work" : "can't be used");
    has_ptrace = check_sampler();
    if (!usable)
        return has_ptrace ? 0 : EXIT_FAILED;
    check_permissions();
    pmu_scan_cores();
    for (unsigned i = 0; i < core_pmus.count; i++)
        check_pmu(core_pmus.items[i].name, &core_pmus.items[i].cpus);
    if (core_pmus.count == 0)
        check_pmu("cpu", &online);
    check_clock();
    check_feature("times", FEATURE_CLOCK_CHOICE, "CLOCK_MONOTONIC, or the clock of -k",
                  "the scheduler's clock; CLOCK_MONOTONIC needs Linux 4.1");
    check_feature("stack copies", FEATURE_STACK_COPIES, "-g is lean, and needs no frame pointers",
                  has_ptrace ? "by ptrace only" : "-g follows frame pointers; " CHAINS_ADVICE);
    check_feature("off-CPU", FEATURE_SWITCH_RECORDS, "the kernel reports context switches",
                  has_ptrace ? "by ptrace only" : "--off-cpu needs Linux 4.3");
    text = tracepoint_folder();
    report("tracepoints", text, "%s", text ? "see `ptarget list tracepoint`" : TRACEFS_ADVICE);
    text = kallsyms_find_anchor(&anchor);
    report("kallsyms", !text, "%s", text ?: "kernel functions get their names");
    check_locked_memory(cpu_list_count(&online) ?: 1);
    return 0;
}
