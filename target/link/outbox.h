/* The frames between the encoder and the host's acknowledgement, in a ring of fixed size.
 *
 * A link keeps the order of bytes. So each transmission gets a rising stamp, and a frame is known
 * to be lost as soon as anything with a later stamp has arrived. Nothing is resent on a timer. */
#pragma once

#include "shared/frame.h"
#include "shared/stream.h"

enum { OUTBOX_FRAMES = 512, OUTBOX_FRAMES_MAX = 1024 };

/* Positions count frames, and never decrease from one field to the next. */
struct outbox {
    uint32_t oldest;    /* The first that isn't acknowledged. */
    uint32_t unsent;    /* The first that was never sent. */
    uint32_t released;  /* The flight recorder holds frames back from here on. */
    uint32_t committed; /* The end of the last whole batch. */
    uint32_t filling;

    uint32_t capacity;
    uint32_t forgotten;    /* A position less this is a sequence number. */
    uint32_t samples_gone; /* In the frames before `oldest`, modulo 2^32. */
    uint32_t stamp;
    uint64_t bytes_sent;
};

extern struct outbox outbox;

void outbox_init(uint32_t capacity);
/* Only between batches. */
void outbox_mark_key(void);
void outbox_append(const uint8_t *bytes, size_t size);
/* Ends a batch, after which the stream holds `samples`. False if it didn't fit, and is dropped. */
bool outbox_commit(uint32_t samples);

/* Encodes the next frame to send, lost ones first. Returns its size, or 0. */
size_t outbox_take(uint8_t *wire, struct frame_header header);
/* `next` is the first sequence number that the host lacks, and `have` a bit for each one after. */
void outbox_acknowledge(uint32_t next, uint32_t probe_stamp, struct cursor have);
/* Where no acknowledgement comes: lets go of all but the last `keep` frames that were sent. */
void outbox_assume_delivered(uint32_t keep);
/* Drops the oldest stretch that is held back, if another follows. Returns its samples. */
uint32_t outbox_forget_stretch(void);
