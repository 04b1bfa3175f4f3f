/* Reads the batches of a stream of version 1, which release 0.1.0 wrote. The format is frozen, and
 * docs/stream.md describes it. */
#pragma once

#include "shared/stream/codec.h"

struct version1;

/* `codec` gives the byte order and the events' layouts, once the facts have come. */
struct version1 *version1_create(const struct codec *codec);
void version1_destroy(struct version1 *reader);
void version1_start_segment(struct version1 *reader);
/* Takes a whole chunk of what was inflated. False if it hasn't all come yet. */
bool version1_take_chunk(struct version1 *reader, struct cursor *in, bool *batch_ends);
/* After a chunk that ends a batch. False at its end. */
bool version1_get(struct version1 *reader, struct codec_item *item);
/* Whether the segment has held something impossible. */
bool version1_has_failed(const struct version1 *reader);
