/* A perf.data through every text view. The input's size chooses the view and its style. */
#include <sys/mman.h>
#include <unistd.h>

#include "host/base/file.h"
#include "host/base/memory.h"
#include "host/cli/input_options.h"
#include "host/cli/report_options.h"
#include "host/view/common/delays_json.h"
#include "host/view/sched/sched.h"
#include "host/view/text/delays_text.h"
#include "host/view/text/dump.h"
#include "host/view/text/event_text.h"
#include "host/view/text/lock_contention.h"
#include "host/view/text/script.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libtraceevent leaks parts of a format that it fails to parse. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's hook. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libtraceevent\n";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void print_script(FILE *out, struct input *input, size_t choice)
{
    struct script_style style = {.lines = choice % 4 == 0, .record_types = UINT64_MAX << 1};
    struct error error;

    script_fields_parse(&style.fields, "+pid,+misc,+addr,+uregs,+dsoff,+srcline", &error);

    struct script *script = script_create(out, input->recording, input->pipeline, &style);
    struct pipeline_sink sink = script_sink(script);

    input_run(input, &sink, &error);
    script_destroy(script);
}

static void print_report(FILE *out, struct input *input, size_t choice)
{
    static const char *const graphs[] = {"graph,0", "fractal,callee", "flat,address", "folded"};
    struct report_options options = {.call_graph = graphs[choice % COUNT_OF(graphs)],
                                     .sort = choice % 3 ? NULL : "tid,cpu,srcline,pid",
                                     .children = choice % 5 > 1,
                                     .group = choice % 7 > 3,
                                     .hierarchy = choice % 11 > 8};
    struct profile *profile =
        profile_create(input->recording, pipeline_provenance(input->pipeline));
    struct report_style style;
    struct error error;

    if (report_options_style(&options, true, &style, &error) &&
        input_load_profile(input, profile, &error)) {
        report_print_text(out, profile, &style);
        report_print_json(out, profile, &style, NULL);
    }
    profile_destroy(profile);
}

static void print_delays(struct input *input, size_t choice)
{
    struct schedule *schedule = schedule_create(input->recording);
    struct profile *profile =
        profile_create(input->recording, pipeline_provenance(input->pipeline));
    struct error error;

    if (schedule && input_load_schedule(input, profile, schedule, &error)) {
        struct delays *delays = delays_create(schedule, choice % 2 * 10000000, NULL);
        struct buffer out = {0};

        delays_print(&out, delays, 10);
        delays_add_json(&out, delays, SIZE_MAX);
        vec_deinit(&out);
        delays_destroy(delays);
    }
    profile_destroy(profile);
    schedule_destroy(schedule);
}

static void print_trace(FILE *out, struct input *input, size_t choice)
{
    const struct timehist_style timehist = {false, true,       true, true, true,
                                            true,  choice & 8, true, 5};
    const struct timechart_style chart = {"/dev/null", .width = 1000, .threads = 200};
    const struct lock_style locks = {
        .column_count = 1, .stacks = true, .entries = 9, .max_stack = 8};
    struct error error;

    switch (choice % 5) {
    case 0:
        latency_print(out, input, &(struct latency_style){0}, &error);
        break;
    case 1:
        timehist_print(out, input, &timehist, &error);
        break;
    case 2:
        map_print(out, input, &(struct map_style){choice & 8}, &error);
        break;
    case 3:
        timechart_write(input, &chart, &error);
        break;
    default:
        lock_contention_print(out, input, &locks, &error);
    }
}

static void print(FILE *out, const char *path, size_t choice)
{
    struct pipeline_options options = input_defaults.pipeline;
    struct error error;

    /* A root without programs, so that the input's paths name none of this machine's files. */
    options.symbols.symfs = (struct option_list){.items = {"tests/fuzz"}, .count = 1};

    struct input *input = input_open(path, &options, &error);

    if (!input)
        return;
    event_text_print_header(out, input->recording);
    if (sched_contents_of(input->recording).waits)
        print_delays(input, choice);
    else if (input->recording->tracepoint_formats.count > 1 && choice % 2)
        print_trace(out, input, choice / 2);
    else if (choice % 3 == 0)
        dump_print(out, input, &error);
    else
        (choice % 3 == 1 ? print_script : print_report)(out, input, choice / 3);
    input_close(input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", 0);
    char *path = memory_printf("/proc/self/fd/%d", fd);
    FILE *out = fopen("/dev/null", "w");

    if (!out || !file_write(fd, data, size))
        abort();
    print(out, path, size);
    fclose(out);
    free(path);
    close(fd);
    return 0;
}
