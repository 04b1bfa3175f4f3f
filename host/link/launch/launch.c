#include "host/link/launch/launch.h"

#include <fcntl.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/link/launch/client.h"
#include "host/link/launch/console.h"
#include "host/link/launch/job.h"
#include "host/link/launch/rejoin.h"
#include "host/link/launch/upload.h"
#include "host/link/store.h"
#include "shared/stream/stream.h"

enum { AGENT_EXIT_MS = 300, SHELL_TRIES = 4, NOT_FOUND = 127 };

struct launch {
    struct wire wire;
    struct console console; /* Used if the wire has a baud rate. */
    struct client client;   /* Used otherwise. */
    char *adb_console;      /* What the console's address refers to, for an old adbd. */
    struct loader loader;
    /* A console never gives end of file. So the receiver reads a duplicate of the wire's
     * descriptor, which is replaced with /dev/null (`empty_fd`) when the agent exits. */
    int receiver_fd, empty_fd;
    int agent_status;        /* -1 while it runs. */
    unsigned long agent_pid; /* 0 if the answers with it were lost. */
    struct receiver_options user;
};

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

static void interrupt(int number)
{
    wire_interrupted = number;
}

static void catch_signals(struct sigaction saved[COUNT_OF(stop_signals)])
{
    wire_interrupted = 0;
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], &(struct sigaction){.sa_handler = interrupt}, &saved[i]);
}

static void restore_signals(const struct sigaction saved[COUNT_OF(stop_signals)])
{
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], &saved[i], NULL);
}

static void hang_up(struct launch *launch, struct error *cause)
{
    if (launch->wire.baud) {
        console_close(&launch->console, &launch->wire, cause);
        return;
    }

    int status = client_finish(&launch->client, &launch->wire);

    if (cause && status == NOT_FOUND)
        error_set(cause, "%s: not found; install it, or name another with --client",
                  launch->client.program);
    else if (cause && status > 0 && launch->wire.closed)
        error_set(cause, "%s: %s ended with status %d; check that it can run a command there",
                  launch->wire.name, launch->client.program, status);
}

static struct launch *create(const struct launch_options *options)
{
    struct launch *launch = memory_alloc(1, sizeof *launch);

    launch->receiver_fd = launch->empty_fd = launch->agent_status = -1;
    launch->console.resume_seconds = options->link_timeout ?: STREAM_TIMEOUT_SECONDS;
    login_init(&launch->console.login, options->login);
    return launch;
}

static void destroy(struct launch *launch)
{
    close(launch->receiver_fd);
    close(launch->empty_fd);
    login_deinit(&launch->console.login);
    loader_deinit(&launch->loader);
    free(launch->adb_console);
    free(launch);
}

static bool open_wire(struct launch *launch, const struct launch_options *options,
                      struct error *error)
{
    launch->adb_console = options->adb ? client_adb_as_console(options) : NULL;

    const char *console = options->console ?: launch->adb_console;

    if (!console)
        return client_start(&launch->client, options, &launch->wire, error);
    if (!console_address_parse(&launch->console.address, console, error) ||
        !console_open(&launch->console, &launch->wire, error))
        return false;
    if (options->adb)
        launch->wire.name = *options->adb ? options->adb : "adb";
    return true;
}

/* After a failure with a loader running. */
static bool back_out(struct launch *launch, struct error *cause)
{
    loader_quit(&launch->loader);
    hang_up(launch, cause);
    return false;
}

/* Afterwards the loader runs, and has an agent. */
static bool reach_board(struct launch *launch, const struct launch_options *options,
                        struct error *error)
{
    if (!open_wire(launch, options, error))
        return false;
    if (launch->wire.baud && !console_start_loader(&launch->console, &launch->wire, error)) {
        hang_up(launch, error);
        return false;
    }
    return (loader_init(&launch->loader, &launch->wire, error) &&
            upload_agent(&launch->loader, options, error)) ||
           back_out(launch, error);
}

/* The agent repeats its first packet until it is answered, so one may be used up here. */
static bool start_agent(struct launch *launch, char *const *arguments, struct error *error)
{
    struct bridge *bridge = launch->console.bridge;

    launch->loader.starts_agent = true;

    const char *pid =
        loader_call(&launch->loader, bridge ? "_record --may-rejoin" : "_record", arguments, error);

    launch->loader.starts_agent = false;
    if (!pid)
        return false;
    launch->agent_pid = strtoul(pid, NULL, 10);
    if (bridge)
        bridge_expect_agent(bridge, true);
    return true;
}

static bool start_recording(struct launch *launch, const struct launch_options *options,
                            char *const *arguments, struct error *error)
{
    if (!store_check(options->output, error) || !reach_board(launch, options, error))
        return false;
    launch->receiver_fd = fcntl(launch->wire.in_fd, F_DUPFD_CLOEXEC, 0);
    launch->empty_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    /* Another recording may have taken the output during the upload. */
    return (store_check(options->output, error) && start_agent(launch, arguments, error)) ||
           back_out(launch, error);
}

struct launch *launch_start(const struct launch_options *options, char *const *arguments,
                            struct error *error)
{
    struct launch *launch = create(options);
    struct sigaction saved[COUNT_OF(stop_signals)];

    catch_signals(saved);
    if (!start_recording(launch, options, arguments, error)) {
        destroy(launch);
        launch = NULL;
    }
    restore_signals(saved);
    return launch;
}

bool launch_run_job(const struct launch_options *options, char *const *arguments, FILE *out,
                    int *status, struct error *error)
{
    struct launch *launch = create(options);
    struct sigaction saved[COUNT_OF(stop_signals)];

    catch_signals(saved);

    bool ok = reach_board(launch, options, error);

    if (ok) {
        ok = job_run(&launch->loader, options, arguments, out, status, error);
        loader_quit(&launch->loader);
        hang_up(launch, ok ? NULL : error);
    }
    restore_signals(saved);
    destroy(launch);
    return ok;
}

static void pass_record(void *context, const void *bytes, size_t size,
                        const struct lean_stack *lean)
{
    const struct launch *launch = context;

    launch->user.record(launch->user.context, bytes, size, lean);
}

static void show(const struct launch *launch, const char *bytes, size_t size)
{
    if (launch->user.text)
        launch->user.text(launch->user.context, bytes, size);
    else
        receiver_show_text(bytes, size);
}

static void end_link(struct launch *launch, int agent_status)
{
    launch->agent_status = agent_status;
    dup3(launch->empty_fd, launch->receiver_fd, O_CLOEXEC);
}

/* Shows the board's line, unless it is the loader's own. One of those may start in mid-line, if
 * the workload's output doesn't end with a newline. */
static void pass_line(struct launch *launch, const char *bytes, size_t size)
{
    const char *ours = memmem(bytes, size, LOADER_EXIT, strlen(LOADER_EXIT));

    if (ours) {
        int status = 0;

        for (const char *at = ours; at < bytes + size; at++)
            if (*at >= '0' && *at <= '9')
                status = (status * 10 + *at - '0') % 1000;
        end_link(launch, status);
    } else {
        ours = memmem(bytes, size, LOADER_ANSWER, strlen(LOADER_ANSWER));
    }
    if (!ours) {
        show(launch, bytes, size);
    } else if (ours > bytes) {
        show(launch, bytes, (size_t)(ours - bytes));
        show(launch, "\n", 1);
    }
}

/* The lines that follow a packet with no end come as one piece. */
static void pass_text(void *context, const char *bytes, size_t size)
{
    struct launch *launch = context;

    while (size && launch->agent_status < 0) {
        const char *end = memchr(bytes, '\n', size);
        size_t length = end ? (size_t)(end - bytes) + 1 : size;

        pass_line(launch, bytes, length);
        bytes += length;
        size -= length;
    }
}

/* Sends an acknowledgement at the reduced pace: a console that overran during the upload would drop
 * its last bytes too. */
static void type_answer(void *context, const char *packet)
{
    wire_write(&((struct launch *)context)->wire, packet);
}

/* A signal that comes meanwhile gives this up, and with it the recording. Another cut ends only
 * this attempt: the receiver waits on, for the next shell or until its timeout. */
static void rejoin_if_needed(void *context)
{
    struct launch *launch = context;
    struct wire *wire = &launch->wire;
    struct sigaction saved[COUNT_OF(stop_signals)];
    struct error error;

    if (!bridge_take_new_shell(launch->console.bridge))
        return;
    catch_signals(saved);
    wire->cut = bridge_cut_flag(launch->console.bridge);
    if (!rejoin_agent(&launch->console, &launch->loader, launch->agent_pid, &error) &&
        (wire_interrupted || !wire->closed)) {
        notice("%s", wire_interrupted ? "interrupted while logging in again" : error.text);
        end_link(launch, 0);
    }
    wire->cut = NULL;
    wire->closed = false;
    restore_signals(saved);
}

void launch_connect(struct launch *launch, struct receiver_options *receiver)
{
    launch->user = *receiver;
    receiver->link = NULL;
    receiver->in_fd = launch->receiver_fd;
    receiver->out_fd = launch->wire.out_fd;
    /* As long as a line of the shell may take, which grows with the board's load. */
    receiver->agent_start_ms = (uint64_t)launch->loader.timeout_ms;
    receiver->record = receiver->record ? pass_record : NULL;
    receiver->text = pass_text;
    receiver->answer = launch->wire.pace ? type_answer : NULL;
    /* At that pace, typing rules would hold up the acknowledgements. */
    receiver->serve_rules = launch->wire.pace ? NULL : receiver->serve_rules;
    receiver->before_read = launch->console.bridge ? rejoin_if_needed : NULL;
    receiver->context = launch;
}

int launch_agent_status(const struct launch *launch)
{
    return launch->agent_status;
}

/* Waits for the loader's exit line. The receiver may have consumed it, so this also probes for a
 * shell; an agent that still runs ignores the probe. */
static bool await_shell(struct launch *launch)
{
    struct wire *wire = &launch->wire;
    struct buffer line = {0};
    bool back = launch->agent_status >= 0;

    for (int tries = 0; !back && tries < SHELL_TRIES; tries++) {
        int64_t deadline = wire_now() + AGENT_EXIT_MS;

        for (bool is_whole = true; is_whole && !back; line.count = 0) {
            is_whole = wire_read_line(wire, &line, deadline);
            back = strstr(line.items, LOADER_EXIT);
        }
        back = back || wire->closed || console_has_shell(wire);
    }
    vec_deinit(&line);
    return back;
}

bool launch_finish(struct launch *launch, struct error *error)
{
    struct sigaction saved[COUNT_OF(stop_signals)];
    bool ok = true;

    catch_signals(saved);
    if (launch->console.bridge)
        bridge_expect_agent(launch->console.bridge, false);
    if (launch->wire.baud && !await_shell(launch))
        ok = error_set(error,
                       "%s: the shell is not back; if the board is up, the agent returns it "
                       "after its --link-timeout",
                       launch->wire.name);
    /* If the agent was killed or timed out, the shell has read our last acknowledgements as
     * input. */
    if (launch->wire.baud && launch->agent_status > 0)
        console_cancel_line(&launch->wire);
    hang_up(launch, NULL);
    restore_signals(saved);
    destroy(launch);
    return ok;
}
