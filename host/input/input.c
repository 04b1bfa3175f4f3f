#include "host/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/base/work_queue.h"
#include "host/input/archive.h"
#include "host/input/plausibility.h"
#include "host/link/capture.h"
#include "host/perfdata/reader.h"

enum { BATCH_SIZE = 64, LARGE_FILE_SIZE = 8 << 20 };

struct open_input {
    struct input public;
    int fd;
    struct byte_source source;
    struct packed_files archive; /* Empty unless it came in one. */
    struct recording recording;
    struct perfdata_reader *reader;
    const struct pipeline_sink *sink;
    struct evidence *evidence; /* NULL until it is needed. */
};

static const char *default_path(void)
{
    struct stat status;

    return fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) ? "-" : "perf.data";
}

static bool is_newer(const struct stat *a, const struct stat *b)
{
    return a->st_mtim.tv_sec != b->st_mtim.tv_sec ? a->st_mtim.tv_sec > b->st_mtim.tv_sec
                                                  : a->st_mtim.tv_nsec > b->st_mtim.tv_nsec;
}

/* A receiver that was killed, or still runs, has its capture beside the file that it is to write.
 * `status` is NULL if that file is missing. The caller frees the result, which may be NULL. */
static char *newer_capture(const char *path, const struct stat *status)
{
    char *part = memory_printf("%s.part", path);
    struct stat part_status;

    if (stat(part, &part_status) == 0 &&
        (!status || !status->st_size || is_newer(&part_status, status)))
        return part;
    free(part);
    return NULL;
}

static bool explain_missing(const char *path, struct error *error)
{
    char *part = newer_capture(path, NULL);

    if (part)
        error_set(error,
                  "%s: no such file, but an unfinished `phost receive` left %s; read that "
                  "with -i %s",
                  path, part, part);
    else
        error_set(error, "%s: No such file or directory; record one, or name another with -i",
                  path);
    free(part);
    return false;
}

static bool open_path(struct open_input *input, const char *path, struct error *error)
{
    bool standard = strcmp(path, "-") == 0;
    struct stat status;

    input->public.name = standard ? "standard input" : arena_strdup(&input->recording.arena, path);
    input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (input->fd < 0 && errno == ENOENT)
        return explain_missing(path, error);
    if (input->fd < 0 || fstat(input->fd, &status) < 0)
        return error_set(error, "%s: %m", input->public.name);
    if (S_ISDIR(status.st_mode))
        return error_set(error,
                         "%s: it is a folder; name a recording, or join the files of `perf "
                         "record --threads` with `perf inject -i FOLDER -o perf.data`",
                         input->public.name);
    if (isatty(input->fd))
        return error_set(error,
                         "%s: it is a terminal; name a recording, or take a serial line's "
                         "stream with `phost receive`",
                         input->public.name);
    if (S_ISREG(status.st_mode) && !standard) {
        char *part = newer_capture(path, &status);

        if (part)
            notice("%s: an unfinished `phost receive` left a newer recording; read that with -i %s",
                   path, part);
        free(part);
        input->recording.storage.modified = status.st_mtime;
    }
    return byte_source_init(&input->source, input->fd, input->public.name, error);
}

/* Options that the user gave go before what the archive holds. */
static bool open_archive(struct open_input *input, struct resolver_options *symbols,
                         struct error *error)
{
    struct packed_files *archive = &input->archive;
    struct stat status;

    if (!archive_unpack(&input->source, archive, error))
        return false;

    const struct packed_file *kallsyms = packed_files_find(archive, PACKED_KALLSYMS);
    const struct packed_file *vmlinux = packed_files_find(archive, PACKED_VMLINUX);

    symbols->archive = archive;
    if (kallsyms && !symbols->kallsyms)
        symbols->kallsyms = kallsyms->path;
    if (vmlinux && !symbols->vmlinux)
        symbols->vmlinux = vmlinux->path;
    byte_source_deinit(&input->source);
    close(input->fd);
    input->fd = fcntl(packed_files_find(archive, PACKED_RECORDING)->fd, F_DUPFD_CLOEXEC, 0);
    if (fstat(input->fd, &status) == 0)
        input->recording.storage.modified = status.st_mtime;
    return byte_source_init(&input->source, input->fd, input->public.name, error);
}

/* A capture is read by way of the perf.data that `phost receive` would make of it. */
static bool convert_capture(struct open_input *input, struct error *error)
{
    struct byte_source *source = &input->source;
    const char *name = input->public.name;
    size_t ready = byte_source_fill(source, 8);

    if (!ready)
        return error_set(error, "%s: %s", name,
                         source->failure ? strerror(source->failure)
                                         : "it is empty; the recorder wrote nothing");

    int converted = file_temporary(error);

    if (converted < 0)
        return false;

    bool ok = capture_convert(input->fd, name, source->at, source->mapped ? 0 : ready, converted,
                              "a temporary file in TMPDIR", error);

    byte_source_deinit(source);
    *source = (struct byte_source){0};
    close(input->fd);
    input->fd = converted;
    lseek(converted, 0, SEEK_SET);
    return ok && byte_source_init(source, converted, name, error);
}

/* A stream can't be read ahead, so all that is known there is the first mapping. */
static const char *check_file(void *context, const char *recorded_path,
                              const struct placement *first, const struct image *image,
                              struct arena *arena)
{
    struct open_input *input = context;
    struct file_evidence so_far = {.mappings = {(struct placement *)first, !!first, 0}};
    const struct file_evidence *evidence = &so_far;

    if (input->source.mapped) {
        if (!input->evidence)
            input->evidence = evidence_gather(input->source.fd, input->public.threads > 1);
        evidence = evidence_of(input->evidence, recorded_path) ?: evidence;
    }
    return plausibility_check(image, evidence, arena);
}

/* A limit on addresses leaves no room for a heap that grows in large steps. */
static void tune_memory(const struct open_input *input)
{
    struct rlimit limit;

    if (input->source.file.size >= LARGE_FILE_SIZE && getrlimit(RLIMIT_AS, &limit) == 0 &&
        limit.rlim_cur == RLIM_INFINITY)
        memory_prefer_speed();
}

struct input *input_open(const char *path, const struct pipeline_options *options,
                         struct error *error)
{
    struct open_input *input = memory_alloc(1, sizeof *input);
    struct pipeline_options checking = *options;

    checking.symbols.check_file = check_file;
    checking.symbols.check_file_context = input;
    recording_init(&input->recording);
    input->public.recording = &input->recording;
    input->public.threads = work_thread_count(options->jobs);
    if (open_path(input, path ? path : default_path(), error) &&
        (perfdata_recognize(&input->source) || !archive_recognize(&input->source) ||
         open_archive(input, &checking.symbols, error)) &&
        (perfdata_recognize(&input->source) || convert_capture(input, error)) &&
        (!options->symbols.keeps_files || byte_source_spool(&input->source, error)) &&
        (input->reader = perfdata_reader_create(&input->source, &input->recording, error)) &&
        (input->public.pipeline = pipeline_create(&input->recording, &checking, error))) {
        tune_memory(input);
        return &input->public;
    }
    input_close(&input->public);
    return NULL;
}

static void take_records(void *context, const struct record *records, size_t count)
{
    struct open_input *input = context;

    pipeline_feed_all(input->public.pipeline, records, count, input->sink);
    /* A pipe may never end, and the failure is reported only once the command does. */
    if (!input->source.mapped && ferror(stdout))
        perfdata_reader_stop(input->reader);
}

static void take_malformed(void *context, const struct record *record, bool whole)
{
    (void)record;
    (void)whole;
    pipeline_count_malformed(((const struct input *)context)->pipeline);
}

static void show_progress(void *context, uint64_t done, uint64_t total)
{
    const struct input *input = context;

    if (input->progress)
        input->progress(input->progress_context, done, total);
}

bool input_run(struct input *public, const struct pipeline_sink *sink, struct error *error)
{
    struct open_input *input = (struct open_input *)public;
    struct record_sink records = {.record = take_malformed,
                                  .records = take_records,
                                  .progress = show_progress,
                                  .context = input,
                                  .file_order = public->file_order,
                                  .may_use_thread = public->threads > 1};

    input->sink = sink;
    if (!perfdata_read(input->reader, &records, error))
        return false;
    pipeline_flush(public->pipeline, sink);
    input->recording.storage.incomplete = perfdata_reader_warning(input->reader);
    if (input->recording.storage.incomplete)
        notice("warning: %s: %s", public->name, perfdata_reader_warning(input->reader));
    return true;
}

struct sample_batch {
    struct profile *profile;
    size_t count;
    struct resolved_sample samples[BATCH_SIZE];
};

static void add_to_batch(void *context, const struct resolved_sample *sample)
{
    struct sample_batch *batch = context;

    __builtin_prefetch(sample->stack);
    batch->samples[batch->count++] = *sample;
    if (batch->count == BATCH_SIZE) {
        profile_add_batch(batch->profile, batch->samples, batch->count);
        batch->count = 0;
    }
}

static bool load_in_batches(struct input *input, struct profile *profile, struct error *error)
{
    struct sample_batch batch = {.profile = profile};
    bool ok =
        input_run(input, &(struct pipeline_sink){.sample = add_to_batch, .context = &batch}, error);

    profile_add_batch(profile, batch.samples, batch.count);
    return ok;
}

static void add_to_profile(void *profile, const struct resolved_sample *sample)
{
    profile_add(profile, sample);
}

bool input_load_profile(struct input *input, struct profile *profile, struct error *error)
{
    const struct pipeline_sink sink = {.sample = add_to_profile, .context = profile};
    bool ok;

    if (pipeline_begin_summing(input->pipeline, profile, input->threads > 1)) {
        ok = input_run(input, &sink, error);
        pipeline_end_summing(input->pipeline);
    } else {
        ok = load_in_batches(input, profile, error);
    }
    vec_resize(&profile->totals, profile->recording->events.count);
    return ok;
}

struct schedule_load {
    struct profile *profile;
    struct schedule *schedule;
};

static void schedule_record(void *context, const struct record *record)
{
    schedule_take_record(((struct schedule_load *)context)->schedule, record);
}

static void schedule_sample(void *context, const struct resolved_sample *sample)
{
    schedule_take_sample(((struct schedule_load *)context)->schedule, sample);
}

static void profile_sample(void *context, const struct resolved_sample *sample)
{
    profile_add(((struct schedule_load *)context)->profile, sample);
}

bool input_load_schedule(struct input *input, struct profile *profile, struct schedule *schedule,
                         struct error *error)
{
    struct schedule_load load = {profile, schedule};
    const struct pipeline_sink sink = {schedule_record, profile_sample, &load, schedule_sample};
    bool ok = input_run(input, &sink, error);

    schedule_flush(schedule);
    vec_resize(&profile->totals, profile->recording->events.count);
    return ok;
}

const struct mapped_file *input_bytes(const struct input *input)
{
    return &((const struct open_input *)input)->source.file;
}

void input_close(struct input *input)
{
    struct open_input *open = (struct open_input *)input;

    if (!open)
        return;
    pipeline_destroy(input->pipeline);
    evidence_destroy(open->evidence);
    perfdata_reader_destroy(open->reader);
    byte_source_deinit(&open->source);
    packed_files_deinit(&open->archive);
    recording_deinit(&open->recording);
    if (open->fd >= 0)
        close(open->fd);
    free(open);
}
