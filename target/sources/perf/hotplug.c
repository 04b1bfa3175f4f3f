#include "target/sources/perf/hotplug.h"

#include <errno.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "target/files.h"
#include "target/notice.h"

#define CPU_CAME_ONLINE "online@/devices/system/cpu/cpu"

/* A resume from suspend brings CPUs back without a uevent, so we look in any case. */
#define BETWEEN_CHECKS (500 * MILLISECOND)
#define BETWEEN_CHECKS_WITHOUT_UEVENTS (50 * MILLISECOND)

void hotplug_start(struct hotplug *hotplug, struct counters *counters)
{
    const struct sockaddr_nl from_kernel = {.nl_family = AF_NETLINK, .nl_groups = 1};

    if (counters->targets->kind != TARGET_SYSTEM)
        return;
    hotplug->counters = counters;
    hotplug->next_check = kernel.now() + BETWEEN_CHECKS_WITHOUT_UEVENTS;
    hotplug->uevents = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);
    if (hotplug->uevents >= 0 &&
        bind(hotplug->uevents, (const struct sockaddr *)&from_kernel, sizeof from_kernel) != 0) {
        close(hotplug->uevents);
        hotplug->uevents = -1;
    }
}

void hotplug_stop(struct hotplug *hotplug)
{
    if (hotplug->counters)
        close(hotplug->uevents);
    hotplug->counters = NULL;
}

struct pollfd hotplug_poll(const struct hotplug *hotplug)
{
    return (struct pollfd){.fd = hotplug->counters ? hotplug->uevents : -1, .events = POLLIN};
}

uint64_t hotplug_next_check(const struct hotplug *hotplug)
{
    return hotplug->counters ? hotplug->next_check : UINT64_MAX;
}

static void read_uevents(int uevents, struct cpu_list *arrived)
{
    char text[sizeof CPU_CAME_ONLINE + 8] = "";

    /* What doesn't fit of a message is dropped. */
    while (read(uevents, text, sizeof text - 1) > 0)
        if (strncmp(text, CPU_CAME_ONLINE, strlen(CPU_CAME_ONLINE)) == 0)
            cpu_list_add(arrived,
                         (unsigned)text_number(text + strlen(CPU_CAME_ONLINE), 0) % CPUS_MAX);
}

/* The time of a counter stops for good when its CPU goes offline. */
static bool has_stopped(struct hotplug *hotplug, unsigned cpu)
{
    const struct counters *counters = hotplug->counters;
    uint64_t before = hotplug->enabled[cpu];
    struct counts counts;

    for (unsigned i = 0; i < counters->count; i++) {
        const struct counter *counter = &counters->items[i];
        const struct evsel *event = &counters->events->items[counter->event];

        if (counter->cpu != (int)cpu || counters_is_paused(counters, event) ||
            !(event->attr.read_format & PERF_FORMAT_TOTAL_TIME_ENABLED))
            continue;
        if (!counters_read(counters, counter, &counts))
            return true;
        hotplug->enabled[cpu] = counts.enabled;
        return counts.enabled == before;
    }
    return false;
}

static bool reopen(struct hotplug *hotplug, unsigned cpu)
{
    static bool told;

    /* No counter has been enabled for this long, so the next check finds them running. */
    hotplug->enabled[cpu] = UINT64_MAX;
    if (counters_reopen(hotplug->counters, (int)cpu))
        return true;
    /* ENODEV: it is still on its way up, or has gone again. */
    if (!told && errno != ENODEV) {
        notice("CPU %u came online, and its events can't be opened yet: %m", cpu);
        told = true;
    }
    return false;
}

bool hotplug_follow(struct hotplug *hotplug, bool has_uevents)
{
    struct cpu_list online, arrived = {0};
    bool any = false;

    if (!hotplug->counters)
        return false;

    uint64_t now = kernel.now();
    bool is_due = now >= hotplug->next_check;

    if (has_uevents)
        read_uevents(hotplug->uevents, &arrived);
    else if (!is_due)
        return false;
    if (is_due)
        hotplug->next_check =
            now + (hotplug->uevents < 0 ? BETWEEN_CHECKS_WITHOUT_UEVENTS : BETWEEN_CHECKS);
    cpu_list_online(&online);
    for (unsigned cpu = 0; cpu < CPUS_MAX; cpu++)
        if (cpu_list_has(&online, cpu) && cpu_list_has(&hotplug->counters->targets->cpus, cpu) &&
            (cpu_list_has(&arrived, cpu) || (is_due && has_stopped(hotplug, cpu))))
            any |= reopen(hotplug, cpu);
    return any;
}
