/* Reads a perf.data: file or pipe mode, either byte order, compressed or not. Its memory doesn't
 * grow with the file. */
#pragma once

#include "host/perfdata/byte_source.h"
#include "host/perfdata/record.h"

struct perfdata_reader;

struct record_sink {
    /* `whole` is false for a record that is too short for its fields. It lives for the call. */
    void (*record)(void *context, const struct record *record, bool whole);
    void (*progress)(void *context, uint64_t done, uint64_t total); /* May be NULL. */
    void *context;
    bool file_order; /* Else in order of time, where the records have times. */
    /* If it isn't NULL, this takes the whole records, several at a time, in place of `record`. */
    void (*records)(void *context, const struct record *records, size_t count);
    /* `record` and `records` may run on another thread. They must then add no event. */
    bool may_use_thread;
    bool is_quick; /* It takes less time than reading does, so its thread takes some of that on. */
};

/* Whether the source begins as a perf.data does. It takes nothing from it. */
bool perfdata_recognize(struct byte_source *source);
/* Fills in the recording, as far as that is known before the first sample. Both stay the caller's.
 */
struct perfdata_reader *perfdata_reader_create(struct byte_source *source,
                                               struct recording *recording, struct error *error);
/* Once. Gives every record, also the recorder's own. A cut or damaged file gives those before the
 * fault, and is no failure. */
bool perfdata_read(struct perfdata_reader *reader, const struct record_sink *sink,
                   struct error *error);
/* For a sink on the reader's own thread: reads no further, and gives what it has read. */
void perfdata_reader_stop(struct perfdata_reader *reader);
/* What is wrong with the file, as far as it was read; or NULL. */
const char *perfdata_reader_warning(const struct perfdata_reader *reader);
void perfdata_reader_destroy(struct perfdata_reader *reader);
