#include "target/control.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/files.h"
#include "target/kernel.h"
#include "target/signals.h"

static int commands = -1, answers = -1;
static uint64_t enable_at = UINT64_MAX;
static bool is_running;

/* Opened both ways, a FIFO neither blocks us nor ends when a writer leaves. */
static bool open_fifo(const char *start, const char *end, int *fd)
{
    char path[PATH_SIZE];
    struct stat status;

    say_into(path, sizeof path, "%.*s", (int)(end - start), start);
    if (stat(path, &status) == 0 && !S_ISFIFO(status.st_mode))
        return say("--control: %s is not a FIFO; make one with mkfifo", path);
    *fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    return *fd >= 0 || say("--control: %s: %m", path);
}

bool control_open(const struct record_options *options)
{
    if (!options->control)
        return true;

    const char *paths = options->control + strlen(CONTROL_PREFIX), *comma = strchrnul(paths, ',');

    return open_fifo(paths, comma, &commands) &&
           (!*comma || open_fifo(comma + 1, comma + strlen(comma), &answers));
}

void control_start(const struct record_settings *settings)
{
    is_running = true;
    if (settings->delay_ms > 0)
        enable_at = kernel.now() + (uint64_t)settings->delay_ms * MILLISECOND;
    if (settings->delay_ms)
        say("Events disabled");
}

void control_stop(void)
{
    is_running = false;
    enable_at = UINT64_MAX;
}

struct pollfd control_poll(void)
{
    return (struct pollfd){.fd = is_running ? commands : -1, .events = POLLIN};
}

uint64_t control_next_time(void)
{
    return enable_at;
}

/* The messages are perf's, since scripts wait for them. */
static void switch_events(control_switch *turn, const char *event, bool on)
{
    if (!*event)
        enable_at = UINT64_MAX;
    if (turn(event, on))
        say("Event%s%s %s", *event ? " " : "s", event, on ? "enabled" : "disabled");
    else
        say("--control: no event is named %s", event);
}

static void obey(control_switch *turn, char *line)
{
    const char *verb = text_take_word(&line);

    if (!*verb)
        return;
    if (strcmp(verb, "enable") == 0 || strcmp(verb, "disable") == 0)
        switch_events(turn, text_take_word(&line), *verb == 'e');
    else if (strcmp(verb, "snapshot") == 0)
        signals_dumps++;
    else if (strcmp(verb, "stop") == 0)
        signals_interrupts++;
    else if (strcmp(verb, "ping") != 0)
        say("--control: %s is not enable, disable, snapshot, stop or ping", verb);
    if (answers >= 0)
        dprintf(answers, "ack\n");
}

void control_service(control_switch *turn)
{
    char text[READER_SIZE];
    ssize_t size = commands >= 0 ? read(commands, text, sizeof text - 1) : 0;

    if (enable_at != UINT64_MAX && kernel.now() >= enable_at)
        switch_events(turn, "", true);
    /* A write this short arrives whole, so a command needs no newline. */
    for (ssize_t at = 0, start = 0; size > 0 && at <= size; at++) {
        if (at < size && (unsigned char)text[at] >= ' ')
            continue;
        text[at] = '\0';
        obey(turn, text + start);
        start = at + 1;
    }
}
