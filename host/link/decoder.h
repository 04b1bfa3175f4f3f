/* An agent's packets in, in order; its records and a recording out. After a missing packet it takes
 * up again at the next key packet, and the agent's counts tell how many samples that cost. */
#pragma once

#include <zlib.h>

#include "host/link/gaps.h"
#include "host/link/metadata_reader.h"
#include "host/link/version1/version1.h"
#include "shared/stream/packet.h"

/* Any function may be NULL. */
struct decoder_sink {
    bool (*record)(void *context, const struct codec_item *item, struct error *error);
    void (*notice)(void *context, const char *text);
    void (*file)(void *context, struct cursor body);
    void *context;
    /* Each message that added to the recording. */
    bool (*news)(void *context, const struct codec_item *item, struct error *error);
};

struct decoder {
    struct recording recording; /* Its losses are kept up to date. */
    unsigned version;           /* Of the stream; 0 until a packet has told it. */
    bool has_facts;
    bool in_step;    /* Packets decode: none is missing since the last key packet. */
    bool done;       /* The agent has ended the recording, */
    int exit_status; /* with this; else -1. */
    uint64_t samples, others;
    bool counts_are_inexact; /* Even once it has ended. */
    uint64_t output_size;    /* No perf.data made from what has come is larger. */

    const char *name;
    struct decoder_sink sink;
    struct metadata_reader metadata;
    struct gaps gaps;
    uint32_t next;
    uint64_t input_size, work, others_missed;
    /* After a takeover: what the agent had counted when we came in, once it has said so. */
    bool awaits_first_counts;
    uint64_t counts_before[STREAM_COUNTS];
    z_stream inflater;
    struct buffer pending, parts[CODER_PARTS];
    struct version1 *version1; /* For a stream of that version; else NULL. */
    struct codec codec;
    struct codec_item item, synthesized;
};

struct decoder *decoder_create(const char *name, const struct decoder_sink *sink);
void decoder_destroy(struct decoder *decoder);
/* Before the first packet, if another receiver has had the stream's start. What the agent has
 * counted by the first key packet is then left out of the losses. */
void decoder_take_over(struct decoder *decoder);
/* Takes data packets, and PACKET_END after the last. Of a probe it checks only the version. */
bool decoder_take(struct decoder *decoder, const struct packet *packet, struct error *error);
/* In place of packets: what a sink was once given. */
bool decoder_replay(struct decoder *decoder, const struct codec_item *item, struct error *error);
uint64_t decoder_lost(const struct decoder *decoder);
