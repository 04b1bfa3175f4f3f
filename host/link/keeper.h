/* Keeps a stream on the disk in the receiver's place, as the rotation of files does. */
#pragma once

#include "host/base/buffer.h"

struct codec_item;
struct decoder;

struct keeper_type {
    /* Returns the state that the others get, or NULL. */
    void *(*create)(const void *settings, struct error *error);
    /* Each record, and each message that is news. A JIT compiler's function may come again. */
    bool (*take)(void *state, const struct decoder *decoder, const struct codec_item *item,
                 struct error *error);
    /* Several times a second, even on a silent link. What it has taken is acknowledged next. */
    bool (*step)(void *state, const struct decoder *decoder, struct error *error);
    /* Appends to `outcome` what the closing line should say of the files. */
    bool (*finish)(void *state, const struct decoder *decoder, struct buffer *outcome,
                   struct error *error);
    void (*destroy)(void *state);
};
