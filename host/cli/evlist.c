#include <inttypes.h>

#include "host/cli/input_command.h"
#include "host/perfdata/tracepoint.h"
#include "host/view/common/format.h"
#include "host/view/text/event_text.h"

extern const struct subcommand evlist_command;

struct evlist_args {
    bool verbose, group, frequency, trace_fields, ignored;
    struct input_options input;
};

#define AT(member) offsetof(struct evlist_args, member)

static const struct option_spec specs[] = {
    {'v', OPTION_FLAG, AT(verbose), "verbose", NULL, "show each event's attributes"},
    {'g', OPTION_FLAG, AT(group), "group", NULL, "show groups in braces"},
    {'F', OPTION_FLAG, AT(frequency), "freq", NULL, "show the frequency or the period"},
    {0, OPTION_FLAG, AT(trace_fields), "trace-fields", NULL, "show the fields of tracepoints"},
    {'f', OPTION_FLAG, AT(ignored), "force", NULL, NULL},
    {0},
};

static void add_details(struct buffer *out, const struct evlist_args *args,
                        struct tracepoints *tracepoints, const struct event *event)
{
    const char *gap = ": ";

    if (args->verbose || args->frequency) {
        buffer_add_text(out, gap);
        gap = ", ";
    }
    if (args->verbose)
        event_text_attributes(out, event, ": ");
    else if (args->frequency)
        buffer_printf(out, "sample_%s=%" PRIu64, event->attr.freq ? "freq" : "period",
                      (uint64_t)event->attr.sample_period);
    if (!args->trace_fields)
        return;
    buffer_add_text(out, gap);
    if (event->attr.type != PERF_TYPE_TRACEPOINT) {
        buffer_add_text(out, "(not a tracepoint)");
        return;
    }
    buffer_add_text(out, "trace_fields: ");
    if (!tracepoints_field_names(tracepoints, out, event))
        buffer_add_text(out, "(not recorded)");
}

static bool print_events(const void *context, struct input *input,
                         struct error *error __attribute__((unused)))
{
    const struct evlist_args *args = context;
    const struct recording *recording = input->recording;
    struct tracepoints *tracepoints = tracepoints_create(recording, NULL, NULL);
    struct buffer out = {0};

    vec_each(each, &recording->events) {
        const struct event *event = *each;

        if (event->derived || (args->group && event->leader != event->index))
            continue;
        if (args->group)
            event_text_group(&out, recording, event);
        else
            buffer_add_text(&out, event->name);
        add_details(&out, args, tracepoints, event);
        format_char(&out, '\n');
    }
    format_flush(&out, stdout);
    vec_deinit(&out);
    tracepoints_destroy(tracepoints);
    return true;
}

static int run(char **argv)
{
    struct evlist_args args = {0};
    const struct input_command command = {&evlist_command, specs, &args, &args.input,
                                          .work = print_events};

    return input_command_run(&command, argv);
}

const struct subcommand evlist_command = {
    .name = "evlist",
    .usage = "[options]",
    .summary = "List a recording's events.",
    .run = run,
};
