#include "host/rotation/rotated_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/input/stock_perf.h"
#include "host/link/receiver.h"

#define TIME_FORMAT "%Y%m%d%H%M%S"

char *rotated_files_journal_path(const struct rotated_files *files, struct file_time time)
{
    return memory_printf("%s.%s", files->store.part, time.text);
}

static char *final_path(const struct rotated_files *files, struct file_time time)
{
    return memory_printf("%s.%s", files->output, time.text);
}

static bool is_taken(const struct rotated_files *files, struct file_time time)
{
    char *journal = rotated_files_journal_path(files, time), *final = final_path(files, time);
    bool taken = access(journal, F_OK) == 0 || access(final, F_OK) == 0;

    free(journal);
    free(final);
    return taken;
}

/* Names rise in the order of the files, even if the clock is set back or files come faster. */
static struct file_time next_time(struct rotated_files *files, struct timespec moment)
{
    uint64_t hundredths = (uint64_t)moment.tv_sec * 100 + (uint64_t)moment.tv_nsec / 10000000;
    struct file_time time;

    do {
        hundredths = hundredths > files->last_hundredths ? hundredths : files->last_hundredths + 1;
        files->last_hundredths = hundredths;

        struct tm parts;
        size_t length = strftime(time.text, sizeof time.text, TIME_FORMAT,
                                 gmtime_r(&(time_t){(time_t)(hundredths / 100)}, &parts));

        snprintf(time.text + length, sizeof time.text - length, "%02u",
                 (unsigned)(hundredths % 100));
    } while (is_taken(files, time));
    return time;
}

static bool close_part_at(struct rotated_files *files, struct timespec moment,
                          struct file_time *time, struct error *error)
{
    *time = next_time(files, moment);

    char *path = rotated_files_journal_path(files, *time);
    bool ok = rename(files->store.part, path) == 0 || error_set(error, "%s: %m", path);

    free(path);
    return ok;
}

bool rotated_files_close_part(struct rotated_files *files, struct file_time *time,
                              struct error *error)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return close_part_at(files, now, time, error);
}

void rotated_files_queue(struct rotated_files *files, struct file_time time)
{
    vec_push(&files->queue, (struct file_conversion){.time = time});
}

static int compare_conversions(const void *a, const void *b)
{
    return strcmp(((const struct file_conversion *)a)->time.text,
                  ((const struct file_conversion *)b)->time.text);
}

static void queue_leftovers(struct rotated_files *files)
{
    const char *part = files->store.part, *name = basename(part);
    char *folder_path = memory_printf("%.*s.", (int)(name - part), part);
    DIR *folder = opendir(folder_path);
    struct file_conversion leftover = {.is_leftover = true};
    size_t length = strlen(name);

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (strncmp(entry->d_name, name, length) != 0 || entry->d_name[length] != '.')
            continue;

        const char *time = entry->d_name + length + 1;

        if (strspn(time, "0123456789") == sizeof leftover.time.text - 1 &&
            strlen(time) == sizeof leftover.time.text - 1) {
            memcpy(leftover.time.text, time, sizeof leftover.time.text);
            vec_push(&files->queue, leftover);
        }
    }
    if (folder)
        closedir(folder);
    free(folder_path);
    vec_sort(&files->queue, compare_conversions);
}

bool rotated_files_init(struct rotated_files *files, const char *output, uint64_t max_files,
                        const struct resolver_options *symbols, struct error *error)
{
    struct stat status;
    struct file_time time;

    *files = (struct rotated_files){.output = output, .symbols = symbols, .max_files = max_files};
    if (!store_init(&files->store, output, error))
        return false;
    if (lstat(files->store.part, &status) == 0 &&
        !close_part_at(files, status.st_mtim, &time, error))
        return false;
    queue_leftovers(files);
    return true;
}

static bool derive(const char *journal, const char *output, struct capture_totals *totals,
                   struct error *error)
{
    struct store store;
    int fd = open(journal, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        return error_set(error, "%s: %m", journal);

    bool ok = store_init(&store, output, error) &&
              capture_derive(fd, journal, store.temporary_fd, output, totals, error) &&
              store_replace(&store, error);

    store_deinit(&store);
    close(fd);
    return ok;
}

/* Exports take a recording's time from its file. */
static void set_modified(const char *path, struct file_time time)
{
    struct tm parts = {0};
    const char *hundredths = strptime(time.text, TIME_FORMAT, &parts);

    if (!hundredths)
        return;

    const struct timespec moment = {timegm(&parts), strtol(hundredths, NULL, 10) * 10000000};

    utimensat(AT_FDCWD, path, (const struct timespec[]){moment, moment}, 0);
}

/* If phost is killed before the journal is gone, the next run writes the same file again. */
static void *convert(void *context)
{
    struct rotated_files *files = context;
    struct file_conversion *conversion = &files->current;
    char *journal = rotated_files_journal_path(files, conversion->time);
    char *next = memory_printf("%s.next", files->output);
    char *final = final_path(files, conversion->time);

    conversion->ok = derive(journal, next, &conversion->totals, &conversion->error);
    if (conversion->ok) {
        stock_perf_prepare(next, files->symbols);
        set_modified(next, conversion->time);
        conversion->ok = rename(next, final) == 0 || error_set(&conversion->error, "%s: %m", final);
    }
    if (conversion->ok)
        unlink(journal);
    free(journal);
    free(next);
    free(final);
    return NULL;
}

/* Signals are for the thread that runs the link. */
static void start_converter(struct rotated_files *files)
{
    sigset_t all, saved;

    files->current = files->queue.items[0];
    memmove(files->queue.items, files->queue.items + 1,
            --files->queue.count * sizeof *files->queue.items);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &saved);
    files->is_converting = pthread_create(&files->converter, NULL, convert, files) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    memory_require(files->is_converting ? files : NULL);
}

/* The user may have moved it away already. */
static void remove_oldest(struct rotated_files *files)
{
    char *path = final_path(files, files->kept.items[0]);

    files->removed += unlink(path) == 0;
    memmove(files->kept.items, files->kept.items + 1,
            --files->kept.count * sizeof *files->kept.items);
    free(path);
}

static void announce(const struct rotated_files *files, const struct file_conversion *conversion)
{
    char *line = conversion->ok
                     ? memory_printf("phost: wrote %s.%s (%" PRIu64 " samples%s)\n", files->output,
                                     conversion->time.text, conversion->totals.samples,
                                     conversion->is_leftover ? ", left by an earlier run" : "")
                     : memory_printf("phost: %s; it was left by an earlier run, and stays\n",
                                     conversion->error.text);

    receiver_show_text(line, strlen(line));
    free(line);
}

static bool take_result(struct rotated_files *files, struct error *error)
{
    const struct file_conversion *conversion = &files->current;

    files->is_converting = false;
    if (!conversion->ok && !conversion->is_leftover)
        return error_set(error, "%s; what arrived is in %s.%s", conversion->error.text,
                         files->store.part, conversion->time.text);
    announce(files, conversion);
    if (conversion->is_leftover)
        return true;
    files->written++;
    if (files->max_files)
        vec_push(&files->kept, conversion->time);
    if (files->kept.count > files->max_files)
        remove_oldest(files);
    return true;
}

bool rotated_files_work(struct rotated_files *files, size_t backlog, struct error *error)
{
    while (files->is_converting || files->queue.count) {
        if (!files->is_converting)
            start_converter(files);
        if (files->queue.count >= backlog)
            pthread_join(files->converter, NULL);
        else if (pthread_tryjoin_np(files->converter, NULL) != 0)
            break;
        if (!take_result(files, error))
            return false;
    }
    return true;
}

void rotated_files_deinit(struct rotated_files *files)
{
    if (files->is_converting)
        pthread_join(files->converter, NULL);
    store_deinit(&files->store);
    vec_deinit(&files->queue);
    vec_deinit(&files->kept);
}
