#include "host/link/launch/launch.h"

#include <fcntl.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/link/launch/client.h"
#include "host/link/launch/console.h"
#include "host/link/launch/upload.h"
#include "host/link/store.h"

enum { AGENT_EXIT_MS = 300, SHELL_TRIES = 4, NOT_FOUND = 127 };

struct launch {
    struct wire wire;
    struct console console; /* Used if the wire has a baud rate. */
    struct client client;   /* Used otherwise. */
    /* A console never gives end of file. So the receiver reads a duplicate of the wire's
     * descriptor, which is replaced with /dev/null (`empty_fd`) when the agent exits. */
    int receiver_fd, empty_fd;
    int agent_status; /* -1 while it runs. */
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

static bool start_agent(struct loader *loader, char *const *arguments, struct error *error)
{
    struct buffer command = {0};

    buffer_add_text(&command, "_record");
    for (; *arguments; arguments++) {
        vec_push(&command, ' ');
        text_add_shell_word(&command, *arguments);
    }

    bool ok = loader_run(loader, buffer_text(&command), error);

    vec_deinit(&command);
    return ok;
}

static bool run_loader(struct launch *launch, const struct launch_options *options,
                       char *const *arguments, struct error *error)
{
    struct loader loader;

    if (options->console && !console_start_loader(&launch->console, &launch->wire, error))
        return false;

    /* Another recording may have taken the output during the upload. */
    bool ok = loader_init(&loader, &launch->wire, error) && upload_agent(&loader, options, error) &&
              store_check(options->output, error) && start_agent(&loader, arguments, error);

    if (!ok)
        loader_quit(&loader);
    loader_deinit(&loader);
    return ok;
}

static void hang_up(struct launch *launch, struct error *cause)
{
    if (launch->wire.baud) {
        console_close(&launch->console, &launch->wire);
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

static bool connect_and_start(struct launch *launch, const struct launch_options *options,
                              char *const *arguments, struct error *error)
{
    if (options->console ? !console_open(&launch->console, options->console, &launch->wire, error)
                         : !client_start(&launch->client, options, &launch->wire, error))
        return false;
    launch->receiver_fd = fcntl(launch->wire.in_fd, F_DUPFD_CLOEXEC, 0);
    launch->empty_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (run_loader(launch, options, arguments, error))
        return true;
    hang_up(launch, error);
    return false;
}

static void destroy(struct launch *launch)
{
    close(launch->receiver_fd);
    close(launch->empty_fd);
    free(launch);
}

struct launch *launch_start(const struct launch_options *options, char *const *arguments,
                            struct error *error)
{
    struct launch *launch = memory_alloc(1, sizeof *launch);
    struct sigaction saved[COUNT_OF(stop_signals)];

    launch->receiver_fd = launch->empty_fd = launch->agent_status = -1;
    catch_signals(saved);
    if (!store_check(options->output, error) ||
        !connect_and_start(launch, options, arguments, error)) {
        destroy(launch);
        launch = NULL;
    }
    restore_signals(saved);
    return launch;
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

/* Shows the board's text, without the loader's own lines. One of those may start in mid-line, if
 * the workload's output doesn't end with a newline. */
static void pass_text(void *context, const char *bytes, size_t size)
{
    struct launch *launch = context;
    const char *ours = memmem(bytes, size, LOADER_EXIT, strlen(LOADER_EXIT));

    if (launch->agent_status >= 0)
        return;
    if (ours) {
        launch->agent_status = 0;
        for (const char *at = ours; at < bytes + size; at++)
            if (*at >= '0' && *at <= '9')
                launch->agent_status = (launch->agent_status * 10 + *at - '0') % 1000;
        dup3(launch->empty_fd, launch->receiver_fd, O_CLOEXEC);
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

/* Sends an acknowledgement at the reduced pace: a console that overran during the upload would drop
 * its last bytes too. */
static void type_answer(void *context, const char *packet)
{
    wire_write(&((struct launch *)context)->wire, packet);
}

void launch_connect(struct launch *launch, struct receiver_options *receiver)
{
    launch->user = *receiver;
    receiver->link = NULL;
    receiver->in_fd = launch->receiver_fd;
    receiver->out_fd = launch->wire.out_fd;
    receiver->record = receiver->record ? pass_record : NULL;
    receiver->text = pass_text;
    receiver->answer = launch->wire.pace ? type_answer : NULL;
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

        while (!back && wire_read_line(wire, &line, deadline))
            back = strstr(line.items, LOADER_EXIT);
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
