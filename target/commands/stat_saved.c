#include "target/commands/stat_saved.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "shared/stat_file.h"

#define MAGIC 0x32454c4946524550

enum { RECORD_ATTR = 64, RECORD_EVENT_UPDATE = 78, RECORD_FEATURE = 80 };
enum { UPDATE_UNIT, UPDATE_SCALE, UPDATE_NAME };
enum { FEATURE_COMMAND_LINE = 11, PIPE_HEADER_SIZE = 16 };

/* Every part has a fixed size, so that reading needs no parser. The title stands for the command
 * line. */
struct opening {
    uint64_t magic, size;
    struct perf_event_header header;
    uint64_t feature;
    uint32_t word_count, length;
    char title[STAT_TITLE_SIZE];
};

struct event_update {
    struct perf_event_header header;
    uint64_t kind, id;
};

struct description {
    struct perf_event_header header;
    struct perf_event_attr attr;
    uint64_t id;
    struct event_update of_name;
    char name[EVENT_NAME_SIZE];
    struct event_update of_unit;
    char unit[8];
    struct event_update of_scale;
    double scale;
};

/* The totals are filed under one counter, of any thread and any CPU. */
static const struct maps {
    struct perf_event_header of_threads;
    uint64_t thread_count, thread;
    char comm[16];
    struct perf_event_header of_cpus;
    uint16_t kind, cpu_count, cpu, unused;
} maps = {
    .of_threads = {RECORD_THREAD_MAP, 0, offsetof(struct maps, of_cpus)},
    .thread_count = 1,
    .thread = UINT64_MAX,
    .of_cpus = {RECORD_CPU_MAP, 0, sizeof maps - offsetof(struct maps, of_cpus)},
    .cpu_count = 1,
    .cpu = UINT16_MAX,
};

static bool put(int fd, const void *bytes, size_t size)
{
    errno = ENOSPC; /* The cause of a short write. */
    return write(fd, bytes, size) == (ssize_t)size;
}

static void set_update(struct event_update *update, unsigned kind, unsigned id, size_t size)
{
    *update = (struct event_update){
        {RECORD_EVENT_UPDATE, 0, (uint16_t)(sizeof *update + size)}, kind, id};
}

static bool put_description(int fd, const struct evsel *event, unsigned id)
{
    struct description out = {.header = {RECORD_ATTR, 0, offsetof(struct description, of_name)},
                              .attr = event->attr,
                              .id = id,
                              .scale = 1};

    out.attr.size = sizeof out.attr;
    out.attr.sample_type = PERF_SAMPLE_IDENTIFIER;
    set_update(&out.of_name, UPDATE_NAME, id, sizeof out.name);
    set_update(&out.of_unit, UPDATE_UNIT, id, sizeof out.unit);
    set_update(&out.of_scale, UPDATE_SCALE, id, sizeof out.scale);
    memcpy(out.name, event->name, sizeof out.name);
    if (event_is_clock(event)) {
        memcpy(out.unit, "msec", sizeof "msec");
        out.scale = 1e-6;
    }
    return put(fd, &out, sizeof out);
}

bool stat_saved_write(int fd, const struct event_list *events, const struct stat_totals *totals)
{
    struct opening opening = {.magic = MAGIC,
                              .size = PIPE_HEADER_SIZE,
                              .header = {RECORD_FEATURE, 0, sizeof opening - PIPE_HEADER_SIZE},
                              .feature = FEATURE_COMMAND_LINE,
                              .word_count = 1,
                              .length = STAT_TITLE_SIZE};
    const struct stat_round_record round = {
        {RECORD_STAT_ROUND, 0, sizeof round}, STAT_ROUND_FINAL, totals->elapsed};

    memcpy(opening.title, totals->title, sizeof opening.title);

    bool ok = put(fd, &opening, sizeof opening);

    for (unsigned i = 0; ok && i < events->count; i++)
        ok = put_description(fd, &events->items[i], i + 1);
    ok = ok && put(fd, &maps, sizeof maps);
    for (unsigned i = 0; ok && i < events->count; i++) {
        const struct stat_count *count = &totals->counts[i];
        const struct stat_record record = {.header = {RECORD_STAT, 0, sizeof record},
                                           .id = i + 1,
                                           .cpu = UINT32_MAX,
                                           .value = count->value,
                                           .enabled = count->enabled,
                                           .running = count->running};

        ok = count->is_unsupported || put(fd, &record, sizeof record);
    }
    return ok && put(fd, &round, sizeof round);
}

static bool take(int fd, void *bytes, size_t size)
{
    return read(fd, bytes, size) == (ssize_t)size;
}

/* All of a part but the header, which has been read. */
static bool take_rest(int fd, struct perf_event_header *part, size_t size)
{
    return take(fd, part + 1, size - sizeof *part);
}

/* The file may come from anywhere, and its texts go to a terminal. */
static void copy_printable(char *out, const char *text, size_t size)
{
    for (; --size && *text; text++)
        *out++ = (char)((unsigned char)*text < ' ' ? '?' : *text);
    *out = '\0';
}

bool stat_saved_read(int fd, struct event_list *events, struct stat_totals *totals)
{
    union {
        struct perf_event_header header;
        struct opening opening;
        struct description event;
        struct stat_record counter;
        struct stat_round_record round;
    } in;

    if (!take(fd, &in, sizeof in.opening) || in.opening.magic != MAGIC ||
        in.opening.header.type != RECORD_FEATURE || in.opening.length != STAT_TITLE_SIZE)
        return false;
    copy_printable(totals->title, in.opening.title, sizeof totals->title);
    while (take(fd, &in, sizeof in.header) && in.header.type == RECORD_ATTR) {
        if (events->count == EVENTS_MAX || !take_rest(fd, &in.header, sizeof in.event))
            return false;

        char *name = events->items[events->count].name;

        copy_printable(name, in.event.name, sizeof in.event.name);
        totals->counts[events->count++] = (struct stat_count){
            name, in.event.attr.type, in.event.attr.config, .is_unsupported = true};
    }
    if (!take_rest(fd, &in.header, sizeof maps))
        return false;
    while (take(fd, &in, sizeof in.header) && in.header.type == RECORD_STAT) {
        if (!take_rest(fd, &in.header, sizeof in.counter) || in.counter.id - 1 >= events->count)
            return false;

        struct stat_count *count = &totals->counts[in.counter.id - 1];

        count->value = in.counter.value;
        count->enabled = in.counter.enabled;
        count->running = in.counter.running;
        count->is_unsupported = false;
    }
    if (in.header.type != RECORD_STAT_ROUND || !take_rest(fd, &in.header, sizeof in.round))
        return false;
    totals->elapsed = in.round.elapsed;
    return true;
}
