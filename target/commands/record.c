/* ptarget record: opens the sources and the link, runs the main loop, and ends the recording. */
#include <string.h>

#include "shared/stream/stream.h"
#include "target/commands/command.h"
#include "target/commands/record_loop.h"
#include "target/commands/sampler_choice.h"
#include "target/commands/source_table.h"
#include "target/file_age.h"
#include "target/link/flight_recorder.h"
#include "target/link/sender.h"
#include "target/link/transport.h"
#include "target/metadata/held_tasks.h"
#include "target/metadata/jit_maps.h"
#include "target/metadata/kernel_symbols.h"
#include "target/notice.h"
#include "target/priority.h"
#include "target/signals.h"
#include "target/sources/sources.h"

enum { COMMAND_LINE_WORDS = 128 };

static void tell_both_ends(const char *text)
{
    say("%s", text);
    sender_notice(text);
}

/* Opens the stream with what the desk needs to decode any record: the system and the events. */
static void announce(char **command_line)
{
    unsigned online = session.targets.online_count;
    struct cpu_list present;

    cpu_list_present(&present);
    sender_system(command_line, online, cpu_list_count(&present));
    sources_announce();
    sender_start();
    notice_deliver_to(tell_both_ends);
}

static void record_until_stopped(void)
{
    const struct record_options *options = &session.options;

    /* From here on, a file that is written can be told from those that were there before. */
    file_age_end_barrier();
    /* Tracking starts first, so that nothing changes unseen while /proc is being read. */
    sources_track();
    metadata_begin(&session.events, &session.targets);
    /* On a slow link, hold back a new process's records until it is sampled. That is safe only
     * where nothing but samples refers to a process, which rules out these modes. */
    if (!options->off_cpu && !options->sched && !options->thread_counts && !options->overwrite &&
        !options->heap)
        held_tasks_enable();
    if (sender_writes_file())
        kernel_symbols_defer();
    record_loop_send_metadata(METADATA_LAYOUT);
    if (signals_interrupts || sender_should_stop())
        return;
    priority_raise(session.settings.priority);
    sources_start();
    session_start((sender_owns_stdout() ? WORKLOAD_NO_STDOUT | WORKLOAD_NO_STDIN : 0) |
                  (sender_owns_stdin() ? WORKLOAD_NO_STDIN : 0));
    record_loop_run();
}

/* Ends the command if it still runs, and returns our exit status. Its last output goes ahead of the
 * stream's end, after which the desk hears no more. */
static int finish_workload(void)
{
    int status = workload_finish(&session.workload, transport.gone || transport.flags & ACK_HANGUP);
    int interrupts = signals_interrupts;

    while (workload_output_is_pending(&session.workload) && !transport.gone &&
           signals_interrupts == interrupts)
        transport_service();
    if (!transport.gone)
        return status;
    /* A desk that was only suspended may still read all of the stream from its buffers, and must
     * not take the recording for complete. */
    sender_notice("the link failed, so the recording ended early");
    return status ?: EXIT_FAILED;
}

/* Copies the command line for the recording's header, before parsing reorders it. --token and its
 * value are left out, since that is a secret. */
static void keep_command_line(char **arguments, char **kept)
{
    char **end = kept + COMMAND_LINE_WORDS - 1;
    const char *shortest = "--to";

    for (*kept++ = "ptarget"; *arguments && kept < end; arguments++) {
        size_t length = (size_t)(strchrnul(*arguments, '=') - *arguments);

        /* Any prefix of --token from --to on is that option, but not among the command's own words.
         * Its value follows '=', or is next. */
        if (strcmp(*arguments, "--") == 0)
            shortest = "--token";
        if (length < strlen(shortest) || strncmp(*arguments, "--token", length) != 0)
            *kept++ = *arguments;
        else if (!(*arguments)[length] && arguments[1])
            arguments++;
    }
    *kept = NULL;
}

int record_main(char **arguments)
{
    struct record_options *options = &session.options;
    const struct option_group groups[] = {{record_target_specs, options},
                                          {record_sampling_specs, options},
                                          {record_output_specs, options},
                                          {0}};
    struct sender_options link = {.interrupts = &signals_interrupts};
    char *command_line[COMMAND_LINE_WORDS];
    int status;

    keep_command_line(arguments, command_line);
    status = session_prepare(
        command_parse(arguments, groups, "[OPTIONS] [-- COMMAND...]", record_left_out));
    if (status != 0)
        return status;
    file_age_begin_barrier(session.workload.path);
    if ((HAS_ALL_OPTIONS && !priority_is_allowed(session.settings.priority)) || !sampler_choose() ||
        !sources_open(source_table))
        return EXIT_FAILED;
    link.link = options->output ?: "ptarget.cap";
    link.token = options->token;
    link.timeout_seconds = options->link_timeout;
    link.stacks = session.settings.call_graph >= CALL_GRAPH_DWARF;
    link.may_rejoin = options->may_rejoin;
    link.held_bytes = session.settings.held_bytes;
    if (!sender_open(&link)) {
        sources_close();
        return EXIT_FAILED;
    }
    announce(command_line);

    record_until_stopped();
    sources_stop();
    priority_leave_real_time(session.settings.priority);
    record_loop_flush();
    /* The sources' last records go now, as far as the link has room, and the rest further down. */
    sources_finish();
    status = finish_workload();
    /* The flight recorder sends what it holds at the end. With --trigger that is of no interest,
     * unless a dump is still owed. */
    if (flight_recorder_is_on() && options->trigger && !record_loop_owes_dump())
        sender_forget_held();
    else if (flight_recorder_is_on())
        record_loop_seek_names();
    jit_maps_check_all(false);
    record_loop_send_metadata(METADATA_EVERYTHING);
    record_loop_finish_sources();
    if (!sender_finish(status) && status == 0)
        status = EXIT_FAILED;
    sources_close();
    return workload_leave(&session.workload, status);
}
