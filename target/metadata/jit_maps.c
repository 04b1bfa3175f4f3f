#include "target/metadata/jit_maps.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "shared/anonymous.h"
#include "shared/jit_function.h"
#include "shared/sparse.h"
#include "shared/stream/packet.h"
#include "target/link/flight_recorder.h"
#include "target/link/sender.h"
#include "target/metadata/mapped_file.h"
#include "target/native_cpu.h"
#include "target/notice.h"
#include "target/records.h"

enum { FOLLOWED_MAX = 64, LINE_MAX_SENT = 1024 };

/* More new lines at once than this fraction of a flight recorder would push its samples out. */
enum { HELD_LINES_SHARE = 8 };

/* While compilers are at work, a sample's name is in doubt for at most this long. */
enum { CLOSE_WATCH_MS = 20 };
#define CLOSE_WATCH_TIME SECOND

/* A file, or the place where a perf map may yet appear. */
static SPARSE struct followed {
    uint32_t process;   /* 0 in a free slot. */
    uint32_t own_pid;   /* As it is in the process's PID namespace. 0 for a jitdump. */
    uint32_t serial;    /* Differs for each file. */
    uint32_t sent, end; /* Offsets in the file. */
    /* The process's /tmp stays within reach after it has ended, which is when some write a map. */
    int folder, file, memory;
    bool was_sampled, is_due, has_ended;
    bool is_skipping;  /* What lies before `end` is left to the flight recorder's next dump. */
    uint32_t ended_at; /* By flight_recorder_position(). */
    /* What lies before `end` was written between these times, its last line after `last_write`. */
    uint64_t earliest, last_write, latest;
    uint64_t checked;
} followed[FOLLOWED_MAX];

static unsigned slots_used;
static uint32_t serials;
static uint64_t last_line; /* When one was last read. */
static const struct perf_event_attr *records;

void jit_maps_init(const struct perf_event_attr *attr)
{
    records = attr;
}

static void release(struct followed *map)
{
    if (map->process) {
        close(map->folder);
        close(map->file);
        close(map->memory);
    }
    *map = (struct followed){.folder = -1, .file = -1, .memory = -1};
}

static struct followed *find(uint32_t process, bool is_jitdump)
{
    for (struct followed *map = followed; map < followed + slots_used; map++)
        if (map->process == process && !map->has_ended && !map->own_pid == is_jitdump)
            return map;
    return NULL;
}

/* NULL if it is followed already, or there is no room. Most processes that make code never write a
 * map, so one of those gives way; and else one that has ended. */
static struct followed *add(uint32_t process, bool is_jitdump)
{
    struct followed *slot = NULL, *ended = NULL;

    if (find(process, is_jitdump))
        return NULL;
    for (struct followed *map = followed; map < followed + FOLLOWED_MAX; map++) {
        if (!map->process || (map->file < 0 && !map->was_sampled))
            slot = !slot || map->serial < slot->serial ? map : slot;
        else if (map->has_ended && !map->is_due && map->sent == map->end)
            ended = !ended || map->serial < ended->serial ? map : ended;
    }
    slot = slot ?: ended;
    if (slot) {
        release(slot);
        slot->process = process;
        slot->serial = ++serials;
        slots_used = MAX(slots_used, (unsigned)(slot - followed) + 1);
    }
    return slot;
}

/* 0 if there is no such file. */
static ino_t inode_of(const char *folder, const char *name)
{
    struct stat status = {0};
    int file = file_open("/proc/%s/%s", folder, name);

    fstat(file, &status);
    close(file);
    return status.st_ino;
}

/* Before Linux 3.8 namespaces have no files, but the /proc of another one has no entry for us. */
static bool is_in_other_namespace(uint32_t process)
{
    char folder[16];
    ino_t own = inode_of(say_into(folder, sizeof folder, "%u", process), "ns/pid");

    if (own)
        return own != inode_of("self", "ns/pid");
    return inode_of(folder, "root/proc/1") && !inode_of(folder, "root/proc/self");
}

/* "NSpid:\t4242\t1" ends with the innermost. Before Linux 4.1 there is no such line, and it is 0
 * for a process in another namespace. */
static uint32_t own_pid_of(uint32_t process)
{
    struct reader status = {0};
    uint32_t own = 0;

    reader_open(&status, "/proc/%u/status", process);
    for (const char *line; (line = reader_line(&status));)
        if (strncmp(line, "NSpid:\t", 7) == 0)
            own = (uint32_t)text_number(strrchr(line, '\t') + 1, (int)process);
    return own || is_in_other_namespace(process) ? own : process;
}

static void follow_perf_map(uint32_t process)
{
    static bool told;
    struct followed *map = add(process, false);

    if (!map)
        return;
    map->own_pid = own_pid_of(process);
    if (!map->own_pid) {
        if (!told)
            notice("a container hides its PID; copy its map to --symfs as perf-%u.map", process);
        told = true;
        release(map);
        return;
    }
    map->folder = file_open("/proc/%u/root/tmp/.", process);
    /* It has ended. The desk passes over a map here that is older than the process. */
    if (map->folder < 0)
        map->folder = file_open("/tmp/.");
}

void jit_maps_note_mapping(const struct mapping_record *mapping, const char *path)
{
    struct followed *map;
    struct found_file file;

    if (mapping_is_anonymous(path))
        follow_perf_map(mapping->process);
    else if (jitdump_is_named_by(path) &&
             mapped_file_find(mapping, path, (struct mapping_age){0, 0}, &file) ==
                 MAPPED_FILE_FOUND &&
             (map = add(mapping->process, true)))
        map->file = kernel.open_file(file.path);
}

void jit_maps_note_task(const struct perf_event_header *record)
{
    const struct task_record *task = (const void *)record;
    bool ends = record->type == PERF_RECORD_COMM
                    ? record->misc & PERF_RECORD_MISC_COMM_EXEC
                    : record->type == PERF_RECORD_EXIT && task->thread == task->process;

    /* A child has its parent's code, and may add to it under its own PID. */
    if (record->type == PERF_RECORD_FORK && find(task->parent_process, false))
        follow_perf_map(task->process);
    for (struct followed *map = followed; ends && map < followed + slots_used; map++) {
        if (map->process == task->process && !map->has_ended) {
            map->has_ended = map->is_due = true;
            map->ended_at = flight_recorder_position();
        }
    }
}

void jit_maps_note_sample(uint32_t process)
{
    for (struct followed *map = followed; map < followed + slots_used; map++)
        if (process && map->process == process && !(map->has_ended && map->was_sampled))
            map->was_sampled = map->is_due = true;
}

void jit_maps_check_all(bool from_start)
{
    for (struct followed *map = followed; map < followed + slots_used; map++) {
        map->is_due = map->was_sampled || map->has_ended;
        if (from_start)
            map->checked = map->sent = map->end = 0;
    }
}

/* The kernel's own clock for records can't be read from here, so the latest record stands in. */
static uint64_t record_time_now(void)
{
    struct timespec now;

    return records->use_clockid && clock_gettime(records->clockid, &now) == 0
               ? (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec
               : synthesized_trailer.time;
}

static bool is_between_dumps(void)
{
    return flight_recorder_is_on() && !flight_recorder_awaits_names();
}

static void check(struct followed *map)
{
    uint64_t before = record_time_now();
    struct stat status;
    char name[32];

    /* Anyone may write to /tmp, so no link is followed. */
    if (map->file < 0)
        map->file = openat(map->folder, say_into(name, sizeof name, "perf-%u.map", map->own_pid),
                           O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fstat(map->file, &status) == 0 && S_ISREG(status.st_mode)) {
        struct file_age age = file_age_of(&status.st_mtim);
        uint64_t now = record_time_now();

        if (map->memory < 0)
            map->memory = file_open("/proc/%u/mem", map->process);
        if ((uint64_t)status.st_size < map->sent ||
            (!status.st_nlink && map->own_pid && !map->has_ended &&
             (uint64_t)status.st_size == map->sent)) {
            /* It was emptied, or it was deleted and may have a successor. */
            map->serial = ++serials;
            map->sent = 0;
            if (!status.st_nlink) {
                close(map->file);
                map->file = -1;
                status.st_size = 0;
            }
        }
        map->end = (uint32_t)status.st_size;
        map->is_skipping =
            is_between_dumps() &&
            map->end - map->sent > flight_recorder.packets * PACKET_PAYLOAD_MAX / HELD_LINES_SHARE;
        map->earliest = map->checked;
        /* A file from the future says nothing of when it was written. */
        map->last_write = age.since < 0 ? 0 : now - MIN((uint64_t)age.since, now - 1);
        map->latest = age.since < 0 ? now : MIN(map->last_write + (uint64_t)age.usual_error, now);
    }
    map->checked = before;
}

/* "7f3a40 1c name". Returns the line's size, or 0 if it is still being written. */
static uint32_t read_line(const struct followed *map, char *text, uint32_t size,
                          struct jit_function *function)
{
    char *end = strchrnul(text, '\n');
    uint64_t *numbers[] = {&function->start, &function->size};
    uint32_t length = (uint32_t)(end - text) + 1;

    if (length > size && size < LINE_MAX_SENT && !map->has_ended)
        return 0;
    *end = '\0';
    for (unsigned i = 0; i < 2; i++) {
        while (*text == ' ' || *text == '\t')
            text++;
        text += text[0] == '0' && text[1] == 'x' ? 2 : 0;
        *numbers[i] = text_take_number(&text, 16);
    }
    function->name = text;
    return MIN(length, size);
}

static void send_next(struct followed *map)
{
    char text[LINE_MAX_SENT + 1];
    uint8_t code[JIT_CODE_MAX];
    struct jit_function function = {.process = map->process, .code = code};
    uint32_t left = map->end - map->sent, length = 0;
    ssize_t size = pread(map->file, text, MIN(left, LINE_MAX_SENT), map->sent);

    text[MAX(size, 0)] = '\0';
    if (size > 0 && map->own_pid)
        length = read_line(map, text, (uint32_t)size, &function);
    else if (size >= JITDUMP_RECORD_HEAD)
        length = jitdump_read((uint8_t *)text, (size_t)size, NATIVE_BIG_ENDIAN, &function);
    if (!length || length > left) {
        map->end = map->sent;
        return;
    }
    if (map->is_skipping) {
        map->sent += length;
        return;
    }
    function.serial = (uint64_t)map->serial << 32 | map->sent;
    function.earliest = length == left ? MAX(map->earliest, map->last_write) : map->earliest;
    /* A jitdump has the exact time, if its clock is ours. */
    if (function.latest > map->earliest && function.latest <= map->latest)
        function.earliest = function.latest;
    else
        function.latest = map->latest;
    if (function.size <= JIT_CODE_MAX && !function.moved_from && function.size) {
        uint64_t at = map->own_pid ? function.start & ~(uint64_t)native_cpu.is_arm
                                   : map->sent + (size_t)(strchr(function.name, 0) + 1 - text);

        if (pread(map->own_pid ? map->memory : map->file, code, (size_t)function.size, (off_t)at) ==
            (ssize_t)function.size)
            function.code_size = function.size;
    }
    if (function.size)
        sender_jit_function(&function);
    map->sent += length;
    last_line = kernel.now();
}

int jit_maps_limit_sleep(int milliseconds)
{
    return last_line && kernel.now() - last_line < CLOSE_WATCH_TIME
               ? MIN(milliseconds, CLOSE_WATCH_MS)
               : milliseconds;
}

/* A dump reads the file again, also if its process has ended. */
static bool has_held_samples(const struct followed *map)
{
    return is_between_dumps() && map->was_sampled && map->file >= 0 &&
           flight_recorder_still_has(map->ended_at);
}

bool jit_maps_have_unsent_lines(void)
{
    for (const struct followed *map = followed; map < followed + slots_used; map++)
        if (map->sent < map->end)
            return true;
    return false;
}

bool jit_maps_step(bool may_send)
{
    for (struct followed *map = followed; map < followed + slots_used; map++) {
        if (map->sent < map->end) {
            if (!may_send)
                continue;
            send_next(map);
            return true;
        }
        if (map->is_due) {
            map->is_due = false;
            if (map->was_sampled)
                check(map);
            return true;
        }
        if (map->has_ended && !has_held_samples(map))
            release(map);
    }
    return false;
}
