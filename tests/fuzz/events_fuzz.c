/* The syntax of -e, on a board whose sysfs is also the fuzzer's: the input is the event list and,
 * after a NUL each, a PMU's format, its named event and its CPUs. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target/events/event.h"

static const char *format, *named, *cpus;

static int file_with(const char *text)
{
    int fd = memfd_create("sysfs", 0);

    assert(pwrite(fd, text, strlen(text), 0) >= 0);
    return fd;
}

static int open_file(const char *path)
{
    if (!strstr(path, "/devices/cpu/"))
        return -1;
    if (strstr(path, "/format/e"))
        return file_with(format);
    if (strstr(path, "/events/n"))
        return file_with(named);
    if (strstr(path, "/cpus"))
        return file_with(cpus);
    return strstr(path, "/type") ? file_with("8\n") : -1;
}

static int no_tracefs(void)
{
    return -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct event_list list;
    char *text = memcpy(calloc(size + 4, 1), data, size);

    format = strchr(text, '\0') + 1;
    named = strchr(format, '\0') + 1;
    cpus = strchr(named, '\0') + 1;
    kernel.open_file = open_file;
    kernel.private_tracefs = no_tracefs;
    list.count = 0;
    assert(!event_list_parse(&list, text) || list.count > 0);
    assert(list.count <= EVENTS_MAX);
    for (unsigned i = 0; i < list.count; i++) {
        const struct evsel *event = &list.items[i];

        assert(event->leader <= i && list.items[event->leader].leader == event->leader);
        assert(event->name[0] && memchr(event->name, '\0', sizeof event->name));
    }
    free(text);
    return 0;
}
