/* Between the sender's files: the stream as it is being made. */
#pragma once

#include "shared/perf_abi.h"
#include "shared/stream/packer.h"

struct encoder {
    struct packer packer;
    struct lean_filter filter;
    uint64_t counts[STREAM_COUNTS];
    const struct perf_event_attr *first_event;
    bool started, overwrite, stacks, thinned_waits;
};

extern struct encoder encoder;

void encoder_message(enum message_type type, const void *fields, size_t fields_size,
                     const void *tail, size_t tail_size);
/* Ends the batch, and sends it unless the flight recorder holds it. */
void encoder_commit(void);
/* Returns the end of what it wrote, at most STREAM_COUNTS varints. */
uint8_t *encoder_put_counts(uint8_t *at);
