/* The files of a recording that is arriving. Packets go to OUTPUT.part. The room that perf.data
 * will need is claimed ahead in OUTPUT.tmp, so that it can be derived even when the disk has
 * filled. */
#pragma once

#include "host/base/buffer.h"
#include "host/link/capture.h"

struct store {
    const char *output;
    char *part, *temporary;
    int part_fd, temporary_fd;
    uint64_t claimed;
    struct buffer pending;
};

/* Whether store_init() would work now. It takes no lock, so it is in no one's way. NULL and
 * /dev/null, which keep nothing, pass. */
bool store_check(const char *output, struct error *error);
/* Touches neither OUTPUT nor OUTPUT.part. Deinit it even if this fails. */
bool store_init(struct store *store, const char *output, struct error *error);
void store_deinit(struct store *store);

/* Starts OUTPUT.part. If one of the same stream is there, from a receiver that was killed, its
 * packets go to `replay` and it is continued. Any other is kept as OUTPUT.part.old. */
bool store_begin(struct store *store, uint16_t stream, packet_take_fn *replay, void *context,
                 struct error *error);
/* `output_size` bounds the perf.data with this packet in it. */
bool store_add(struct store *store, const struct packet *packet, uint64_t output_size,
               struct error *error);
/* What was added may be acknowledged after this. */
bool store_flush(struct store *store, struct error *error);
/* Writes OUTPUT, keeps an earlier one as OUTPUT.old, and removes OUTPUT.part. */
bool store_derive(struct store *store, struct capture_totals *totals, struct error *error);
/* Puts what was written to `temporary_fd` in OUTPUT's place. */
bool store_replace(struct store *store, struct error *error);
/* Removes an OUTPUT.part that holds no recording. */
void store_discard(struct store *store);
