/* ptarget stat: counts events, and prints them in the layouts of perf stat. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "shared/sparse.h"
#include "shared/stat_options.h"
#include "target/commands/command.h"
#include "target/commands/stat_runs.h"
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

static struct stat_options options;

static struct stat_output {
    const char *file, *input;
    bool appends;
    bool is_for_desk; /* `phost stat` runs us in the background, and reads standard output. */
} output;

#define AT(field) offsetof(struct stat_output, field)

static const struct option_spec output_specs[] = {
    {'o', OPTION_TEXT, AT(file), "output", "FILE", "print there; with record, save there"},
    {0, OPTION_FLAG, AT(appends), "append", NULL, "add to that file"},
    {0, OPTION_FLAG, AT(is_for_desk), "for-desk", NULL, NULL},
    {0},
};

static const struct option_spec report_specs[] = {
    {'i', OPTION_TEXT, AT(input), "input", "FILE", "what record has saved"},
    {0},
};

static const char default_file[] = "perf.data";

static SPARSE struct stat_totals totals;
static struct stat_sheet sheet = {.fd = STDERR_FILENO, .counts = totals.counts};
static SPARSE struct counts before[EVENTS_MAX];
/* While all events are paused, no time elapses. */
static uint64_t paused_since, paused_in_all;

/* Takes what was counted since the last call. */
static void read_counts(void)
{
    for (unsigned i = 0; i < sheet.count; i++) {
        const struct evsel *event = &session.events.items[i];
        struct counts total = totals_of_event(&perf_session.counters, i);

        totals.counts[i] = (struct stat_count){.name = event->name,
                                               .type = event->attr.type,
                                               .config = event->attr.config,
                                               .value = total.value - before[i].value,
                                               .enabled = total.enabled - before[i].enabled,
                                               .running = total.running - before[i].running,
                                               .is_unsupported = event->unavailable};
        before[i] = total;
    }
}

static void scale_counts(void)
{
    for (unsigned i = 0; i < sheet.count && !options.no_scale; i++)
        stat_count_scale(&totals.counts[i]);
}

static void print_interval(uint64_t now, uint64_t last)
{
    read_counts();
    scale_counts();
    stat_sheet_print_interval(&sheet, now - session.started, now - last);
}

static void add_to_title(const char *between, const char *word)
{
    size_t used = strlen(totals.title);

    say_into(totals.title + used, sizeof totals.title - used, "%s%s", used ? between : "", word);
}

/* Returns the words that go before it. */
static const char *make_title(char **command)
{
    const struct record_options *named = &session.options;
    const struct option_list *tasks = named->pids.count ? &named->pids : &named->tids;

    for (unsigned i = 0; i < tasks->count; i++)
        add_to_title(",", tasks->items[i]);
    if (session.targets.kind == TARGET_SYSTEM)
        say_into(totals.title, sizeof totals.title, named->cpus ? "CPU(s) %s" : "system wide",
                 named->cpus);
    for (unsigned i = 0; session.targets.kind == TARGET_COMMAND && command[i]; i++)
        add_to_title(" ", command[i]);
    return named->pids.count ? "process id " : tasks->count ? "thread id " : "";
}

static void print_totals(const char *kind, uint32_t elapsed_spread)
{
    char title[sizeof "process id ''" + STAT_TITLE_SIZE];

    stat_sheet_print_totals(&sheet, say_into(title, sizeof title, "%s'%s'", kind, totals.title),
                            totals.elapsed, elapsed_spread);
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
        event->attr.sample_period = event->attr.freq = 0;
        event->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        if (!event->inherit_named)
            event->attr.inherit = targets_inherit(&session.targets);
    }
    sheet.count = events->count;
    session_mark_events("", !session.settings.delay_ms);
    if (!features_usable() || !fallback_respect_paranoia(events, true) ||
        !counters_open(&perf_session.counters))
        return false;
    notice_deliver_to(say_notice);
    return true;
}

static bool open_again(char **command)
{
    counters_close(&perf_session.counters);
    memset(before, 0, sizeof before);
    session_mark_events("", !session.settings.delay_ms);
    return session_prepare_run(command) && counters_open(&perf_session.counters);
}

static void note_pause(bool is_paused, uint64_t now)
{
    if (paused_since)
        paused_in_all += now - paused_since;
    paused_since = is_paused ? now : 0;
}

static bool switch_events(const char *name, bool on)
{
    bool found = session_mark_events(name, on), all_paused = true;

    counters_follow_pauses(&perf_session.counters);
    for (unsigned i = 0; i < sheet.count; i++)
        all_paused &= session.events.items[i].is_paused;
    note_pause(all_paused, kernel.now());
    return found;
}

/* Returns when the last interval was printed. */
static uint64_t wait_for_end(void)
{
    uint64_t printed = session.started, interval = options.interval * MILLISECOND;
    uint64_t next = interval ? printed + interval : UINT64_MAX;

    while (!session_is_over() && !sheet.error) {
        uint64_t now = kernel.now();

        if (interval && now >= next) {
            print_interval(now, printed);
            printed = now;
            next += ((now - next) / interval + 1) * interval;
        }

        struct pollfd fds[] = {hotplug_poll(&perf_session.hotplug), control_poll()};
        uint64_t next_check = hotplug_next_check(&perf_session.hotplug);

        signals_poll(fds, 2, session_timeout_ms(next < next_check ? next : next_check));
        hotplug_follow(&perf_session.hotplug, fds[0].revents);
        control_service(switch_events);
    }
    return printed;
}

/* Leaves the counts in `totals`, unless it prints them by the interval. Returns the status. */
static int run_once(void)
{
    if (options.interval)
        stat_sheet_begin_intervals(&sheet);
    perf_session_start();
    session_start(output.is_for_desk ? WORKLOAD_NO_STDOUT : 0);
    paused_in_all = 0;
    note_pause(session.settings.delay_ms, session.started);

    uint64_t printed = wait_for_end();

    control_stop();
    perf_session_stop();

    uint64_t now = kernel.now();
    int status = workload_finish(&session.workload, sheet.error);

    while (workload_output_is_pending(&session.workload))
        continue;
    note_pause(false, now);
    totals.elapsed = now - session.started - paused_in_all;
    if (options.interval)
        print_interval(now, printed);
    else
        read_counts();
    return status;
}

/* A run that was interrupted counts only if it is the first. */
static int run_repeatedly(char **command, const char *kind)
{
    int status = 0;

    do {
        if (sheet.runs && !open_again(command))
            return EXIT_FAILED;
        status = run_once() ?: status;
        if (sheet.runs && signals_interrupts)
            break;
        scale_counts();
        stat_runs_add(&totals, sheet.count);
    } while (++sheet.runs < options.repeats && !signals_interrupts);
    print_totals(kind, stat_runs_average(&totals, sheet.count));
    return status;
}

static int run_and_save(int fd, const char *kind, int *error)
{
    int status = run_once();

    if (!stat_saved_write(fd, &session.events, &totals))
        *error = errno;
    scale_counts();
    print_totals(kind, 0);
    return status;
}

/* The command's output shares the link, as it does under `phost record`. A shell starts a job in
 * the background with two signals ignored, which the command must not inherit. */
static void serve_desk(void)
{
    sheet.fd = STDOUT_FILENO;
    session.options.output = "stdio:";
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
}

static void check_options(bool saves)
{
    const char *problem = stat_options_check(&options);

    if (!problem && saves && (options.interval || options.repeats > 1 || output.appends))
        problem = "record saves one run; leave out -I, -r and --append";
    if (problem) {
        say("%s", problem);
        _exit(EXIT_USAGE);
    }
    sheet.separator = options.separator;
    if (options.separator && strcmp(options.separator, "\\t") == 0)
        sheet.separator = "\t";
}

static int report(char **arguments)
{
    const struct option_group groups[] = {{report_specs, &output}, {0}};

    output.input = default_file;
    command_parse(arguments, groups, "report [-i FILE]", stat_left_out);

    int fd = open(output.input, O_RDONLY);

    if (fd < 0 || !stat_saved_read(fd, &session.events, &totals)) {
        say(fd < 0 ? "%s: %m" : "%s is cut, or isn't ours; try phost stat report", output.input);
        return EXIT_FAILED;
    }
    sheet.count = session.events.count;
    scale_counts();
    print_totals("", 0);
    return sheet.error ? EXIT_FAILED : 0;
}

/* Takes it out of the arguments if it is the first. */
static bool take_action(char ***arguments, const char *action)
{
    char **words = *arguments;

    if (!words[1] || strcmp(words[1], action) != 0)
        return false;
    words[1] = words[0];
    ++*arguments;
    return true;
}

int stat_main(char **arguments)
{
    const struct option_group groups[] = {{record_target_specs, &session.options},
                                          {stat_specs, &options},
                                          {output_specs, &output},
                                          {0}};

    if (take_action(&arguments, "report"))
        return report(arguments);

    bool saves = take_action(&arguments, "record");
    char **command = command_parse(
        arguments, groups, "[record] [OPTIONS] [-- COMMAND...] | report [-i FILE]", stat_left_out);
    const char *file = output.file ?: saves ? default_file : NULL;
    int fd = -1, error = 0;

    check_options(saves);
    if (output.is_for_desk)
        serve_desk();

    int status = session_prepare(command);

    if (status == 0 &&
        !event_list_filter(&session.events, 0, record_options_filter(&session.options, 0)))
        status = EXIT_USAGE;
    if (status != 0 || !open_counters())
        return status ?: EXIT_FAILED;
    if (file &&
        (fd = open(file, O_WRONLY | O_CREAT | O_CLOEXEC | (output.appends ? O_APPEND : O_TRUNC),
                   0666)) < 0) {
        say("%s: %m", file);
        return EXIT_FAILED;
    }
    if (file && !saves)
        sheet.fd = fd;

    const char *kind = make_title(command);

    if (saves)
        status = run_and_save(fd, kind, &error);
    else
        status = options.interval ? run_once() : run_repeatedly(command, kind);
    /* A network file system may tell of a full disk only on closing. */
    if (file && close(fd) != 0 && !error)
        error = errno;
    if (error || sheet.error) {
        say("%s: %s, so the counts there are incomplete",
            error || sheet.fd == fd ? file : "standard error", strerror(error ?: sheet.error));
        status = status ?: EXIT_FAILED;
    }
    counters_close(&perf_session.counters);
    return workload_leave(&session.workload, status);
}
