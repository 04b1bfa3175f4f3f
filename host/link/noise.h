/* Tells the frames on a link from what else a console carries: the workload's output and kernel
 * messages, which may come in the middle of a frame. */
#pragma once

#include "shared/frame.h"

enum { NOISE_PIECE_MAX = 8192 };

struct sifted {
    bool has_frame, damaged;
    struct link_frame frame;
    const uint8_t *text; /* Within the piece. */
    size_t text_size;
};

/* For a piece from frame_split(). A frame that whole lines of text cut in two is put together. */
void noise_sift(const uint8_t *piece, size_t size, struct sifted *sifted);
/* True for bytes that look like text sent at another baud rate. */
bool noise_is_garbled(const uint8_t *text, size_t size);
