/* ptarget stat: counts events, and prints them in the layouts of perf stat. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "shared/stat_options.h"
#include "target/commands/command.h"
#include "target/control.h"
#include "target/notice.h"
#include "target/signals.h"
#include "target/sources/perf/features.h"
#include "target/sources/perf/open_fallback.h"
#include "target/sources/perf/perf_session.h"
#include "target/sources/perf/totals.h"
#include "target/sources/session.h"

#define DEFAULT_EVENTS                                                                     \
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches," \
    "branch-misses"

enum { NUMBER_SIZE = 32, WHOLE_SHARE = 10000 };

static struct stat_options options;

static struct stat_output {
    const char *file;
    bool is_for_desk; /* `phost stat` runs us in the background, and reads standard output. */
} output;

#define AT(field) offsetof(struct stat_output, field)

static const struct option_spec output_specs[] = {
    {'o', OPTION_TEXT, AT(file), "output", "FILE", "print there, not to standard error"},
    {0, OPTION_FLAG, AT(is_for_desk), "for-desk", NULL, NULL},
    {0},
};

/* Hardware events that are put in relation to another one, and not to time. */
static const struct ratio {
    uint8_t event, base, factor;
    char unit[20];
} ratios[] = {
    {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, 1, "insn per cycle"},
    {PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100, "% of all branches"},
    {PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, 100, "% of all cache refs"},
};

static int out = STDERR_FILENO;
static int write_error; /* The first errno. Nothing is written after it. */
static struct counts before[EVENTS_MAX], counts[EVENTS_MAX];

static SAY_FORMAT(1) void print(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!write_error && vdprintf(out, format, arguments) < 0)
        write_error = errno;
    va_end(arguments);
}

/* A network file system may tell of a full disk only on closing. */
static bool close_output(void)
{
    if (output.file && close(out) != 0 && !write_error)
        write_error = errno;
    return !write_error || say("%s: %s, so the counts there are incomplete",
                               output.file ?: "standard error", strerror(write_error));
}

/* `value` counts in units of the last of `places` decimals. */
static char *decimal(char text[NUMBER_SIZE], uint64_t value, unsigned places)
{
    char *at = text + NUMBER_SIZE - 1;

    *at = '\0';
    for (unsigned digit = 0; digit <= places || value; digit++, value /= 10) {
        if (digit == places && places)
            *--at = '.';
        *--at = (char)('0' + value % 10);
    }
    return at;
}

static uint64_t count_of(unsigned type, unsigned config)
{
    for (unsigned i = 0; i < session.events.count; i++)
        if (session.events.items[i].attr.type == type &&
            session.events.items[i].attr.config == config)
            return counts[i].value;
    return 0;
}

/* Returns its unit, or NULL if there is none. `*value` is in thousandths. */
static const char *find_ratio(const struct evsel *event, uint64_t count, uint64_t elapsed,
                              uint64_t *value)
{
    uint64_t base = count_of(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK)
                        ?: count_of(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    bool is_generic = event->attr.type == PERF_TYPE_HARDWARE;
    uint64_t factor = SECOND;
    const char *unit = "/sec";

    if (event_is_clock(event)) {
        base = elapsed;
        factor = 1;
        unit = "CPUs utilized";
    } else if (is_generic && event->attr.config == PERF_COUNT_HW_CPU_CYCLES) {
        factor = 1;
        unit = "GHz";
    }
    for (unsigned i = 0; is_generic && i < sizeof ratios / sizeof *ratios; i++) {
        if (ratios[i].event == event->attr.config) {
            base = count_of(PERF_TYPE_HARDWARE, ratios[i].base);
            factor = ratios[i].factor;
            unit = ratios[i].unit;
        }
    }
    *value = totals_scale(count, 1000 * factor, base);
    if (factor == SECOND && *value >= 1000000) {
        unit = *value >= 1000000000 ? "M/sec" : "K/sec";
        *value /= *value >= 1000000000 ? 1000000 : 1000;
    }
    return base ? unit : NULL;
}

static void print_event(const struct evsel *event, const struct counts *count, uint64_t elapsed)
{
    char texts[3][NUMBER_SIZE];
    const char *between = options.separator, *unit = event_is_clock(event) ? "msec" : "";
    const char *value = *unit ? decimal(texts[0], (count->value + 5000) / 10000, 2)
                              : decimal(texts[0], count->value, 0);
    uint64_t share =
        count->enabled ? totals_scale(WHOLE_SHARE, count->running, count->enabled) : WHOLE_SHARE;
    const char *percent = decimal(texts[1], share, 2), *ratio_unit = NULL, *ratio_text = "";
    uint64_t ratio;

    if (count->running == 0)
        value = event->unavailable ? "<not supported>" : "<not counted>";
    else if ((ratio_unit = find_ratio(event, count->value, elapsed, &ratio)))
        ratio_text = decimal(texts[2], ratio, 3);
    if (between) {
        print("%s%s%s%s%s%s%llu%s%s%s%s%s%s\n", value, between, unit, between, event->name, between,
              (unsigned long long)count->running, between, percent, between, ratio_text, between,
              ratio_unit ?: "");
        return;
    }
    print(ratio_unit ? "%18s %-4s %-32s # %8s %s" : "%18s %-4s %s", value, unit, event->name,
          ratio_text, ratio_unit);
    print(share < WHOLE_SHARE ? "  (%s%%)\n" : "\n", percent);
}

/* Prints what was counted since the last call, which was `elapsed` ago. */
static void print_counts(uint64_t now, uint64_t elapsed)
{
    char time[NUMBER_SIZE];

    for (unsigned i = 0; i < session.events.count; i++) {
        struct counts total = totals_of_event(&perf_session.counters, i), *count = &counts[i];

        count->value = total.value - before[i].value;
        count->enabled = total.enabled - before[i].enabled;
        count->running = total.running - before[i].running;
        before[i] = total;
        if (count->running < count->enabled && !options.no_scale)
            count->value = totals_scale(count->value, count->enabled, count->running);
    }
    for (unsigned i = 0; i < session.events.count; i++) {
        if (options.interval)
            print("%16s%s", decimal(time, now - session.started, 9), options.separator ?: " ");
        print_event(&session.events.items[i], &counts[i], elapsed);
    }
}

static void print_title(char **command)
{
    const struct record_options *named = &session.options;
    const struct option_list *tasks = named->pids.count ? &named->pids : &named->tids;
    const char *kind = named->pids.count ? "process id " : "thread id ";

    print("\n Performance counter stats for %s'", tasks->count ? kind : "");
    for (unsigned i = 0; i < tasks->count; i++)
        print(i ? ",%s" : "%s", tasks->items[i]);
    if (session.targets.kind == TARGET_SYSTEM)
        print(named->cpus ? "CPU(s) %s" : "system wide", named->cpus);
    for (unsigned i = 0; session.targets.kind == TARGET_COMMAND && command[i]; i++)
        print(i ? " %s" : "%s", command[i]);
    print("':\n\n");
}

static void say_notice(const char *text)
{
    say("%s", text);
}

static bool open_counters(void)
{
    struct event_list *events = &session.events;
    bool by_default = events->count == 0;

    perf_session_init();
    if (by_default)
        event_list_parse(events, DEFAULT_EVENTS);
    for (struct evsel *event = events->items; event < events->items + events->count; event++) {
        event->is_default = by_default;
        event->is_paused = session.settings.delay_ms;
        event->attr.sample_period = event->attr.freq = 0;
        event->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        if (!event->inherit_named)
            event->attr.inherit = targets_inherit(&session.targets);
    }
    if (!features_usable() || !fallback_respect_paranoia(events, true) ||
        !counters_open(&perf_session.counters))
        return false;
    notice_deliver_to(say_notice);
    if (output.file)
        out = open(output.file, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    return out >= 0 || say("%s: %m", output.file);
}

static bool switch_events(const char *name, bool on)
{
    bool found = session_mark_events(name, on);

    counters_follow_pauses(&perf_session.counters);
    return found;
}

/* Returns when the last interval was printed. */
static uint64_t run(void)
{
    uint64_t printed, interval = options.interval * MILLISECOND, next = UINT64_MAX;

    if (interval && !options.separator)
        print("#           time             counts unit events\n");
    perf_session_start();
    session_start(output.is_for_desk ? WORKLOAD_NO_STDOUT : 0);
    printed = session.started;
    if (interval)
        next = printed + interval;
    while (!session_is_over() && !write_error) {
        uint64_t now = kernel.now();

        if (interval && now >= next) {
            print_counts(now, now - printed);
            printed = now;
            next += ((now - next) / interval + 1) * interval;
        }

        struct pollfd fds[] = {hotplug_poll(&perf_session.hotplug), control_poll()};
        uint64_t next_check = hotplug_next_check(&perf_session.hotplug);

        signals_poll(fds, 2, session_timeout_ms(next < next_check ? next : next_check));
        hotplug_follow(&perf_session.hotplug, fds[0].revents);
        control_service(switch_events);
    }
    control_stop();
    return printed;
}

/* The command's output shares the link, as it does under `phost record`. A shell starts a job in
 * the background with two signals ignored, which the command must not inherit. */
static void serve_desk(void)
{
    out = STDOUT_FILENO;
    session.options.output = "stdio:";
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
}

int stat_main(char **arguments)
{
    const struct option_group groups[] = {{record_target_specs, &session.options},
                                          {stat_specs, &options},
                                          {output_specs, &output},
                                          {0}};
    char **command = command_parse(arguments, groups, "[OPTIONS] [-- COMMAND...]", stat_left_out);
    bool is_table = !options.separator && !options.interval;
    const char *problem = stat_options_check(&options);
    uint64_t printed, now;
    char time[NUMBER_SIZE];
    int status;

    if (problem) {
        say("%s", problem);
        return EXIT_USAGE;
    }
    if (output.is_for_desk)
        serve_desk();
    if (options.separator && strcmp(options.separator, "\\t") == 0)
        options.separator = "\t";
    status = session_prepare(command);
    if (status != 0 || !open_counters())
        return status ?: EXIT_FAILED;
    printed = run();
    perf_session_stop();
    now = kernel.now();
    status = workload_finish(&session.workload, write_error);
    while (workload_output_is_pending(&session.workload))
        continue;
    if (is_table)
        print_title(command);
    print_counts(now, now - printed);
    if (is_table)
        print("\n%18s seconds time elapsed\n\n", decimal(time, now - session.started, 9));
    if (!close_output() && status == 0)
        status = EXIT_FAILED;
    counters_close(&perf_session.counters);
    return workload_leave(&session.workload, status);
}
