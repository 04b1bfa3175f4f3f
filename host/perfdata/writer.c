#include "host/perfdata/writer.h"

#include <errno.h>
#include <unistd.h>

#include "host/base/file.h"
#include "host/base/memory.h"
#include "host/perfdata/lean_codec.h"
#include "host/perfdata/record.h"
#include "host/perfdata/sections.h"

enum {
    FLUSH_SIZE = 256 << 10,
    /* A reader sorts two rounds at a time, so a record may come this many records late. */
    ROUND_RECORDS = 1024,
};

struct file_section {
    uint64_t offset, size;
};

struct perfdata_writer {
    int fd;
    const char *name;
    const struct recording *recording;
    struct buffer pending; /* Bytes not yet written, which go to the offset `written`. */
    uint64_t written;
    struct file_section attrs, data;
    uint64_t features[FEATURES / 64];
    unsigned round_records;
    uint64_t first_sample_time, last_sample_time;
    /* Lean stacks follow the records in the file, so they wait in a temporary one. */
    struct lean_encoder *lean_encoder;
    struct buffer lean_pending;
    int lean_fd;
    uint64_t lean_written;
};

static void put(struct perfdata_writer *writer, uint64_t value, unsigned size)
{
    buffer_add_int(&writer->pending, value, size, writer->recording->big_endian);
}

static void put_section(struct perfdata_writer *writer, struct file_section section)
{
    put(writer, section.offset, 8);
    put(writer, section.size, 8);
}

static uint64_t position(const struct perfdata_writer *writer)
{
    return writer->written + writer->pending.count;
}

static bool write_failed(const struct perfdata_writer *writer, struct error *error)
{
    return error_set(error, "%s: %m%s", writer->name,
                     errno == ENOSPC || errno == EFBIG || errno == EDQUOT
                         ? "; make room, or write it elsewhere"
                         : "");
}

static bool flush(struct perfdata_writer *writer, struct error *error)
{
    if (lseek(writer->fd, (off_t)writer->written, SEEK_SET) < 0 ||
        !file_write(writer->fd, writer->pending.items, writer->pending.count))
        return write_failed(writer, error);
    writer->written += writer->pending.count;
    writer->pending.count = 0;
    return true;
}

static void put_header(struct perfdata_writer *writer)
{
    put(writer, PERFDATA_MAGIC, 8);
    put(writer, FILE_HEADER_SIZE, 8);
    put(writer, ATTR_WRITTEN_SIZE + SECTION_SIZE, 8);
    put_section(writer, writer->attrs);
    put_section(writer, writer->data);
    put_section(writer, (struct file_section){0});
    /* The bitmap is an array of the target's longs. */
    for (size_t i = 0; i < COUNT_OF(writer->features); i++) {
        if (writer->recording->word_size == 4) {
            put(writer, writer->features[i], 4);
            put(writer, writer->features[i] >> 32, 4);
        } else {
            put(writer, writer->features[i], 8);
        }
    }
}

static void put_events(struct perfdata_writer *writer)
{
    const struct recording *recording = writer->recording;
    struct file_section ids = {FILE_HEADER_SIZE, 0};

    vec_each(event, &recording->events)
        vec_each(id, &(*event)->ids)
            put(writer, *id, 8);
    vec_each(event, &recording->events) {
        if ((*event)->derived)
            continue;
        ids = (struct file_section){ids.offset + ids.size, (*event)->ids.count * 8};
        section_write_attr(recording, *event, &writer->pending);
        put_section(writer, ids);
    }
}

struct perfdata_writer *perfdata_writer_create(int fd, const char *name,
                                               const struct recording *recording)
{
    struct perfdata_writer *writer = memory_alloc(1, sizeof *writer);

    *writer = (struct perfdata_writer){.fd = fd,
                                       .name = name,
                                       .recording = recording,
                                       .attrs = {FILE_HEADER_SIZE, 0},
                                       .lean_fd = -1};
    vec_each(event, &recording->events) {
        writer->attrs.offset += (*event)->ids.count * 8;
        writer->attrs.size += (*event)->derived ? 0 : ATTR_WRITTEN_SIZE + SECTION_SIZE;
    }
    /* Until the finish the data's size is 0, which readers know as an unfinished file. */
    writer->data.offset = writer->attrs.offset + writer->attrs.size;
    put_header(writer);
    put_events(writer);
    return writer;
}

void perfdata_writer_destroy(struct perfdata_writer *writer)
{
    if (!writer)
        return;
    if (writer->lean_fd >= 0)
        close(writer->lean_fd);
    lean_encoder_destroy(writer->lean_encoder);
    vec_deinit(&writer->lean_pending);
    vec_deinit(&writer->pending);
    free(writer);
}

static bool spill_lean_stacks(struct perfdata_writer *writer, struct error *error)
{
    if (writer->lean_fd < 0 && (writer->lean_fd = file_temporary(error)) < 0)
        return false;
    if (!file_write(writer->lean_fd, writer->lean_pending.items, writer->lean_pending.count))
        return error_set(error,
                         "%s: its stacks' temporary file: %m; set TMPDIR to a folder with room",
                         writer->name);
    writer->lean_written += writer->lean_pending.count;
    writer->lean_pending.count = 0;
    return true;
}

static bool note_sample(struct perfdata_writer *writer, const struct record *sample,
                        const struct lean_stack *lean, struct error *error)
{
    static const struct lean_stack none;

    if (sample->time && (!writer->first_sample_time || sample->time < writer->first_sample_time))
        writer->first_sample_time = sample->time;
    if (sample->time > writer->last_sample_time)
        writer->last_sample_time = sample->time;
    if (!sample->event || !sample->event->lean)
        return true;
    if (!writer->lean_encoder)
        writer->lean_encoder = lean_encoder_create(writer->recording->cpu);
    lean_encode(writer->lean_encoder, sample->tid, lean ? lean : &none, &writer->lean_pending);
    return writer->lean_pending.count < FLUSH_SIZE || spill_lean_stacks(writer, error);
}

static void end_round(struct perfdata_writer *writer)
{
    put(writer, RECORD_FINISHED_ROUND, 4);
    put(writer, 0, 2);
    put(writer, RECORD_HEADER_SIZE, 2);
    writer->round_records = 0;
}

bool perfdata_write(struct perfdata_writer *writer, const void *record, size_t size,
                    const struct lean_stack *lean, struct error *error)
{
    struct record decoded;

    /* Even a malformed sample of a lean event has its stack, since readers pair stacks and samples
     * by counting. */
    record_decode(writer->recording, record, size, &decoded);
    if (decoded.type == PERF_RECORD_SAMPLE && !note_sample(writer, &decoded, lean, error))
        return false;
    buffer_add(&writer->pending, record, size);
    if (++writer->round_records == ROUND_RECORDS)
        end_round(writer);
    return writer->pending.count < FLUSH_SIZE || flush(writer, error);
}

/* The table of sections comes before them, and has an entry for each one that isn't empty. */
static void put_features(struct perfdata_writer *writer)
{
    const struct recording *recording = writer->recording;
    uint64_t lean_size = writer->lean_written + writer->lean_pending.count;
    VEC(struct file_section) table = {0};
    struct buffer bodies = {0};

    for (unsigned feature = 0; feature < FEATURES; feature++) {
        size_t start = bodies.count;

        if (feature == FEATURE_PTARGET) {
            ptarget_section_write(recording, lean_size, &bodies);
        } else if (feature == FEATURE_SAMPLE_TIME) {
            buffer_add_int(&bodies, writer->first_sample_time, 8, recording->big_endian);
            buffer_add_int(&bodies, writer->last_sample_time, 8, recording->big_endian);
        } else {
            section_write(recording, feature, &bodies);
        }
        if (bodies.count > start) {
            feature_set(writer->features, feature);
            vec_push(&table, (struct file_section){start, bodies.count - start});
        }
    }

    uint64_t base = position(writer) + table.count * SECTION_SIZE;

    vec_each(section, &table)
        put_section(writer, (struct file_section){
                                base + section->offset,
                                section->size + (section == vec_last(&table) ? lean_size : 0)});
    buffer_add(&writer->pending, bodies.items, bodies.count);
    vec_deinit(&bodies);
    vec_deinit(&table);
}

static bool write_lean_stacks(struct perfdata_writer *writer, struct error *error)
{
    for (uint64_t done = 0; done < writer->lean_written;) {
        vec_reserve(&writer->pending, FLUSH_SIZE);

        ssize_t size = pread(writer->lean_fd, writer->pending.items, FLUSH_SIZE, (off_t)done);

        if (size <= 0)
            return error_set(error, "%s: its stacks' temporary file: %m", writer->name);
        writer->pending.count = (size_t)size;
        done += (uint64_t)size;
        if (!flush(writer, error))
            return false;
    }
    buffer_add(&writer->pending, writer->lean_pending.items, writer->lean_pending.count);
    return flush(writer, error);
}

bool perfdata_writer_finish(struct perfdata_writer *writer, struct error *error)
{
    end_round(writer);
    writer->data.size = position(writer) - writer->data.offset;
    if (writer->lean_encoder)
        lean_encoder_finish(writer->lean_encoder, &writer->lean_pending);
    put_features(writer);
    if (!flush(writer, error) || !write_lean_stacks(writer, error))
        return false;
    /* A device such as /dev/null has no length to set. */
    if (ftruncate(writer->fd, (off_t)writer->written) < 0 && errno != EINVAL)
        return write_failed(writer, error);
    writer->written = 0;
    put_header(writer);
    return flush(writer, error);
}
