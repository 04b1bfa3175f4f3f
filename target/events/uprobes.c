#include "target/events/uprobes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/events/probe_site.h"
#include "target/events/return_probe.h"
#include "target/events/tracepoint.h"
#include "target/files.h"

/* An agent's probes are in a group that ends with its process id. */
#define GROUP "ptarget_"
/* In a definition: the agent, the event, the file's descriptor and the offset. */
#define PLACE GROUP "%d/call%u /proc/self/fd/%d:0x%lx"

enum { BUSY_TRIES = 1000, BUSY_WAIT_MS = 20, LINE_SIZE = 128, INHERITED_FDS = 256 };

static int definitions = -1; /* uprobe_events */
static int cleaner, lifeline;

static bool send_line(const char *line)
{
    return write(definitions, line, strlen(line)) > 0;
}

/* Ours, and those of agents that were killed together with their cleaners. The kernel refuses to
 * remove a probe that is in use. */
static void remove_definitions(const char *folder, int agent)
{
    struct reader groups = {0}, probes = {0};
    char line[LINE_SIZE];

    reader_open(&groups, "%s", folder);
    for (const char *group; (group = reader_name(&groups));) {
        if (strncmp(group, GROUP, strlen(GROUP)) != 0)
            continue;

        int owner = text_number(group + strlen(GROUP), 0);
        unsigned tries = owner == agent ? BUSY_TRIES : 0;

        if (owner != agent && kill(owner, 0) == 0)
            continue;
        reader_open(&probes, "%s/%s", folder, group);
        /* The counters of an agent that was killed may close after its end of the lifeline. */
        for (const char *probe; (probe = reader_name(&probes));)
            while (!send_line(say_into(line, sizeof line, "-:%s/%s", group, probe)) &&
                   errno == EBUSY && tries && tries--)
                poll(NULL, 0, BUSY_WAIT_MS);
    }
}

static bool start_cleaner(void)
{
    int agent = getpid(), ends[2];
    char nothing;

    if (pipe(ends) != 0 || (cleaner = fork()) < 0)
        return false;
    if (cleaner == 0) {
        /* It has the agent's handlers, so only SIGKILL ends it, and not that of a whole group. */
        setsid();
        if (chdir(tracepoint_folder()) != 0)
            _exit(1);
        /* Others wait for the agent's descriptors to close, as we do. */
        for (int fd = 0; fd < INHERITED_FDS; fd++)
            if (fd != ends[0] && fd != definitions)
                close(fd);
        close(ends[1]);
        while (read(ends[0], &nothing, 1) != 0)
            ;
        remove_definitions(".", agent);
        _exit(0);
    }
    close(ends[0]);
    lifeline = ends[1];
    return true;
}

/* An event for each point: before Linux 5.4, a second point would replace the first. The file goes
 * by its descriptor, since tracefs takes no path with spaces. */
static bool add_event(struct event_list *events, const struct probe_spec *spec, unsigned index,
                      int file)
{
    const struct probe_point *point = &spec->points[index];
    struct evsel *event = &events->items[events->count];
    bool is_return_probe = point->kind == PROBE_RETURN_PROBE;
    char line[LINE_SIZE];
    int agent = getpid();

    if (events->count == EVENTS_MAX)
        return say("--probe %s: more than %d events, with one for each exit; probe fewer functions",
                   spec->function, EVENTS_MAX);
    if (!send_line(say_into(
            line, sizeof line,
            is_return_probe ? "r:" PLACE " sp=$stack" : "p:" PLACE " " PROBE_SP_FIELD "%u=$stack",
            agent, events->count, file, (unsigned long)point->address, (unsigned)point->depth)))
        return say("--probe %s: the kernel refuses it (%m); it needs Linux 3.14", spec->function);
    say_into(line, sizeof line, GROUP "%d:call%u", agent, events->count);
    if (!event_list_add_paired(events, line, index ? PAIR_CLOSES : PAIR_OPENS))
        return false;
    if (index == 0 || is_return_probe)
        say_into(event->name, sizeof event->name, "probe:%.120s%s", spec->function,
                 is_return_probe ? "__return" : "");
    else
        say_into(event->name, sizeof event->name, "probe:%.120s%s%u", spec->function,
                 point->kind == PROBE_RETURN ? PROBE_RETURN_SUFFIX : PROBE_TAIL_CALL_SUFFIX, index);
    return true;
}

static bool add_probe(struct event_list *events, const char *text)
{
    struct probe_spec spec;

    probe_spec_parse(&spec, text);

    int file = file_open("%s", spec.file);

    if (file < 0)
        return say("--probe %s: %m", spec.file);

    bool added = spec.point_count ? probe_site_find(file, &spec) : return_probe_find(file, &spec);

    for (unsigned i = 0; added && i < spec.point_count; i++)
        added = add_event(events, &spec, i, file);
    close(file);
    return added;
}

bool uprobes_add_events(struct event_list *events, const struct option_list *specs)
{
    char path[LINE_SIZE];

    if (!specs->count)
        return true;
    definitions =
        open(say_into(path, sizeof path, "%s/../uprobe_events", tracepoint_folder() ?: ""),
             O_WRONLY | O_APPEND);
    if (definitions < 0 || !start_cleaner())
        return say("--probe needs root, tracefs and CONFIG_UPROBE_EVENTS (%m)");
    remove_definitions(tracepoint_folder(), getpid());
    for (unsigned i = 0; i < specs->count; i++)
        if (!add_probe(events, specs->items[i]))
            return false;
    return true;
}

void uprobes_remove(void)
{
    if (cleaner <= 0)
        return;
    close(lifeline);
    waitpid(cleaner, NULL, 0);
    cleaner = 0;
}
