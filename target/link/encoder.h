/* Between the sender's files: the stream as it is being made. */
#pragma once

#include "shared/perf_abi.h"
#include "shared/stream/messages.h"
#include "shared/stream/packer.h"
#include "target/parts.h"

enum encoder_mode {
    ENCODER_STREAMING, /* Each batch is sent. */
    ENCODER_HOLDING,   /* The flight recorder keeps the latest batches, and sends none. */
    ENCODER_DUMPING,   /* It sends those, and then the metadata and counts that they need. */
};

struct encoder {
    struct packer packer;
    struct board_code code;
    /* By clock_ms(): when rules last came, or else when a sample first lacked one. */
    uint64_t hurried_since;
    uint64_t counts[STREAM_COUNTS];
    const struct perf_event_attr *first_event;
    bool started, stacks, thinned_waits, has_repeats, needs_vdso;
    enum encoder_mode mode;
};

extern struct encoder encoder;

static inline bool encoder_is_holding(void)
{
    return HAS_FLIGHT_RECORDER && encoder.mode == ENCODER_HOLDING;
}

void encoder_message(enum message_type type, const void *fields, size_t fields_size,
                     const void *tail, size_t tail_size);
/* Ends the batch, and sends it unless the flight recorder holds it. */
void encoder_commit(void);
/* As the desk is to see them now. */
struct counts_message encoder_counts(void);
