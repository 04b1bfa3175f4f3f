#include "host/cli/input_command.h"
#include "host/profile/notes.h"
#include "host/view/common/delays_json.h"
#include "host/view/common/format.h"
#include "host/view/common/json.h"
#include "host/view/text/delays_text.h"

extern const struct subcommand delays_command;

enum { DEFAULT_LINES = 10 };

struct delays_args {
    const char *deadline_text;
    uint64_t deadline, lines;
    bool json;
    bool *missed;
    struct input_options input;
};

#define AT(member) offsetof(struct delays_args, member)

static const struct option_spec specs[] = {
    {0, OPTION_TEXT, AT(deadline_text), "deadline", "TIME",
     "a longer cycle is late, and the exit status is 3; as in 10ms"},
    {'l', OPTION_NUMBER, AT(lines), "lines", "N", "the entries of each list (default 10)"},
    {0, OPTION_FLAG, AT(json), "json", NULL, "print all of it as JSON"},
    {0},
};

static bool check(void *context, struct error *error)
{
    struct delays_args *args = context;

    return deadline_option_parse(args->deadline_text, &args->deadline, error);
}

static void print_json(struct buffer *out, const struct delays *delays,
                       const struct profile *profile)
{
    struct buffer notes = {0};

    json_open(out, NULL, '{');
    delays_add_json(out, delays, SIZE_MAX);
    json_open(out, "notes", '[');
    notes_gather(profile, &notes);
    notes_each(line, buffer_text(&notes))
        json_text(out, NULL, line);
    json_close(out, ']');
    json_close(out, '}');
    format_char(out, '\n');
    vec_deinit(&notes);
}

static bool report(const struct delays_args *args, const struct schedule *schedule,
                   const struct profile *profile, struct error *error)
{
    struct delays *delays = delays_create(schedule, args->deadline, profile->provenance->filter);
    bool is_judged = !args->deadline || delays->judged_cycles;
    struct buffer out = {0}, limits = {0};

    if (args->json)
        print_json(&out, delays, profile);
    else
        delays_print(&out, delays, args->lines);
    format_flush(&out, stdout);
    fflush(stdout);
    notes_describe_limits(profile, &limits);
    notes_each(line, buffer_text(&limits))
        notice_unlogged("%s", line);
    *args->missed = args->deadline && delays->late.count;
    vec_deinit(&out);
    vec_deinit(&limits);
    delays_destroy(delays);
    return is_judged || error_set(error, "no cycle could be held to the deadline");
}

static bool work(const void *context, struct input *input, struct error *error)
{
    struct schedule *schedule = schedule_create(input->recording);

    if (!schedule)
        return error_set(error, "%s has no context switches; record with --sched", input->name);

    struct profile *profile =
        profile_create(input->recording, pipeline_provenance(input->pipeline));
    bool ok = input_load_schedule(input, profile, schedule, error) &&
              report(context, schedule, profile, error);

    profile_destroy(profile);
    schedule_destroy(schedule);
    return ok;
}

static int run(char **argv)
{
    bool missed = false;
    struct delays_args args = {.lines = DEFAULT_LINES, .missed = &missed};
    const struct input_command command = {
        &delays_command,       specs,          &args,       &args.input,
        .takes_filters = true, .check = check, .work = work};
    int status = input_command_run(&command, argv);

    return status == STATUS_OK && missed ? STATUS_REGRESSION : status;
}

const struct subcommand delays_command = {
    .name = "delays",
    .usage = "[--deadline TIME] [options]",
    .summary = "Show why threads were late, from a recording with --sched.",
    .run = run,
};
