/* Writes a file-mode perf.data in the recording's byte order, for stock perf and for us.
 *
 * The recording's events and ids must be complete when the writer is created. The rest of it is
 * read at the finish. A lean event is written without PERF_SAMPLE_REGS_USER and _STACK_USER in its
 * sample_type, and its records come without those fields. */
#pragma once

#include "host/perfdata/recording.h"
#include "shared/stack_word.h"

struct perfdata_writer;

/* Writes from offset 0 of a seekable `fd`, which stays the caller's, and truncates it at the
 * finish. `name` is for messages. */
struct perfdata_writer *perfdata_writer_create(int fd, const char *name,
                                               const struct recording *recording);
/* A whole record in the recording's byte order, roughly in order of time; the writer puts in the
 * FINISHED_ROUND records. `lean` is given with each sample of a lean event, and is NULL otherwise.
 */
bool perfdata_write(struct perfdata_writer *writer, const void *record, size_t size,
                    const struct lean_stack *lean, struct error *error);
bool perfdata_writer_finish(struct perfdata_writer *writer, struct error *error);
void perfdata_writer_destroy(struct perfdata_writer *writer);
