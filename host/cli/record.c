#include "host/cli/command.h"
#include "host/cli/launch_options.h"
#include "host/cli/receive_options.h"

extern const struct subcommand record_command;

/* Returns the agent's exit status, which is the workload's, unless the desk failed. */
static int receive(struct launch *launch, struct receiver_options *options)
{
    struct error error;

    launch_connect(launch, options);

    struct receiver *receiver = receiver_create(options, &error);

    if (!receiver)
        return command_fail(&error);

    bool ran = receiver_run(receiver, &error);
    const struct receiver_status *arrived = receiver_status(receiver);
    int status = arrived->exit_status >= 0 ? arrived->exit_status : launch_agent_status(launch);
    /* An agent that fails before the workload starts has printed its own error. */
    bool explained = status > 0 && status < 128 && !receiver_recording(receiver)->events.count;

    if (!ran && !explained)
        status = command_fail(&error);
    if (!receiver_finish(receiver, &error) && !explained)
        status = command_fail(&error);
    receiver_destroy(receiver);
    return status < 0 ? STATUS_FAILURE : status;
}

static int run(char **argv)
{
    struct launch_request request = {0};
    struct receive_options receiving = {.output = "perf.data"};
    const struct option_group groups[] = {LAUNCH_GROUPS(&request),
                                          {receive_output_specs, &receiving},
                                          {receive_fetch_specs, &receiving},
                                          {receive_switch_specs, &receiving},
                                          {0}};
    struct receiver_options options = {0};
    struct option_result parsed;
    struct error error;
    int status;

    if (!command_parse(&record_command, groups, argv, &parsed, &status))
        return status;
    receiving.token = request.record.token;
    receiving.link_timeout = request.record.link_timeout;
    if (!launch_request_check(&request, parsed.operands, &error) ||
        !receive_options_apply(&receiving, &options, &error))
        return command_misused(&record_command, &error);
    receiver_catch_dump_signal();
    request.launch.output = receiving.output;
    request.symbols = &receiving.symbols;

    struct launch *launch = launch_request_start(&request, parsed.operands, &error);

    if (!launch)
        return command_fail(&error);
    status = receive(launch, &options);
    return launch_finish(launch, &error) ? status : command_fail(&error);
}

const struct subcommand record_command = {
    .name = "record",
    .usage = LAUNCH_USAGE " [options] [-- COMMAND...]",
    .summary = "Start the agent on a board, and receive its recording.",
    .max_operands = INT32_MAX,
    .command_follows = true,
    .run = run,
};
