/* Between the sender's files: the stream as it is being made. */
#pragma once

#include "shared/perf_abi.h"
#include "shared/stream/messages.h"
#include "shared/stream/packer.h"
#include "target/parts.h"

/* As the retransmit queue fills to these many packets, ever more is left out. */
enum {
    PRESSURE_BEHIND = 48,
    PRESSURE_THIN = 256,
    PRESSURE_STEP = 12,                                  /* Each step halves the samples. */
    PRESSURE_NO_GAP = PRESSURE_THIN + 8 * PRESSURE_STEP, /* Tasks aren't described afresh. */
    PRESSURE_NAMES_FIRST = 400, /* No samples, while a flight recorder lets its names through. */
    PRESSURE_NO_METADATA = 424,
    PRESSURE_NO_SAMPLES = 448,
    PRESSURE_NO_RECORDS = 480,
};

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
    uint32_t own_process;
    bool started, stacks, thinned_waits, has_repeats, needs_vdso;
    bool mappings_lost; /* Mapping records were dropped, so samples could get wrong names. */
    enum encoder_mode mode;
};

extern struct encoder encoder;

static inline bool encoder_is_holding(void)
{
    return HAS_FLIGHT_RECORDER && encoder.mode == ENCODER_HOLDING;
}

/* How many packets are queued. The flight recorder's larger queue counts from below zero. */
int encoder_pressure(void);
/* Around each use of the codec. The first may start a segment, and the second may end the batch. */
void encoder_begin_item(void);
void encoder_end_item(void);
/* Within an item. */
void encoder_put_counts(void);
void encoder_message(enum message_type type, const void *fields, size_t fields_size,
                     const void *tail, size_t tail_size);
/* Ends the batch, and sends it unless the flight recorder holds it. */
void encoder_commit(void);
/* As the desk is to see them now. */
struct counts_message encoder_counts(void);
