/* A journal: the records and messages of a part of a stream, after decoding. It takes a capture's
 * place where the output is rotated, since a capture can't be cut at any record. What has been
 * flushed can be read, whatever follows. docs/stream.md has the bytes. */
#pragma once

#include "host/link/decoder.h"

enum { JOURNAL_MAGIC_SIZE = 8 };

struct journal;

/* Makes a new file, or with `appends` adds to a journal that was closed. */
struct journal *journal_open(const char *path, bool appends, struct error *error);
/* `lean` may be NULL. */
void journal_add_record(struct journal *journal, const void *bytes, size_t size,
                        const struct lean_stack *lean);
/* The last that a journal has count. */
void journal_add_losses(struct journal *journal, const struct losses *losses, bool has_stamps);
/* Entries as journal_encode_message() gives them. */
void journal_add_encoded(struct journal *journal, const void *entries, size_t size);
/* Also reports a write that failed since the last call. */
bool journal_flush(struct journal *journal, struct error *error);
/* Frees it even if it fails. */
bool journal_close(struct journal *journal, struct error *error);

void journal_encode_message(struct buffer *entries, enum message_type type, const void *body,
                            size_t size);

bool journal_recognize(const void *head, size_t size);
/* Gives the decoder every whole entry. `head` is what was already read from `fd`. */
bool journal_read(int fd, const void *head, size_t head_size, struct decoder *decoder,
                  struct error *error);
