/* Delivers records on another thread, while the reader goes on to find, inflate and sort the next
 * ones. Whatever they point to is kept until they have been delivered. */
#pragma once

#include "host/perfdata/byte_source.h"
#include "host/perfdata/order.h"

struct read_ahead;

/* The source must be mapped. If delivering `is_quick`, that thread also releases its pages. */
struct read_ahead *read_ahead_create(const struct byte_source *source, order_release_fn *deliver,
                                     void *context, bool is_quick);
/* Delivers what is left. */
void read_ahead_destroy(struct read_ahead *ahead);

/* `mean_size` is the memory that a record holds on to. It bounds how many may wait. */
void read_ahead_add(struct read_ahead *ahead, const struct queued_record *records, size_t count,
                    size_t mean_size);
/* For a record whose bytes are valid only now. */
void read_ahead_add_copy(struct read_ahead *ahead, struct queued_record record, size_t size,
                         size_t mean_size);
/* These two take effect once the records so far have been delivered. */
void read_ahead_free(struct read_ahead *ahead, struct arena arena);
void read_ahead_release_source(struct read_ahead *ahead, uint64_t from, uint64_t to);
/* Until they have. The reader may then change what the other thread reads. */
void read_ahead_wait(struct read_ahead *ahead);
