/* The packets between the encoder and the desk's acknowledgement, in a ring of fixed size.
 *
 * A link keeps the order of bytes. So each transmission gets a rising serial, and a packet is known
 * to be lost as soon as anything with a later serial has arrived. Nothing is resent on a timer. */
#pragma once

#include "shared/stream/packet.h"
#include "shared/stream/stream.h"

enum { RETRANSMIT_PACKETS = 512 };

/* Positions count packets, and never decrease from one field to the next. */
struct retransmit_queue {
    uint32_t oldest;    /* The first that isn't acknowledged. */
    uint32_t unsent;    /* The first that was never sent. */
    uint32_t released;  /* The flight recorder holds packets back from here on. */
    uint32_t committed; /* The end of the last whole batch. */
    uint32_t filling;

    uint32_t capacity;
    uint32_t forgotten;    /* A position less this is a sequence number. */
    uint32_t samples_gone; /* In the packets before `oldest`, modulo 2^32. */
    uint32_t serial;
    uint64_t bytes_sent;
};

extern struct retransmit_queue retransmit;

/* Makes room for at least that many packets. False if there is no memory. */
bool retransmit_init(uint32_t packets);
/* Only between batches. */
void retransmit_mark_key(void);
void retransmit_append(const uint8_t *bytes, size_t size);
/* Ends a batch, after which the stream holds `samples`. False if it didn't fit, and is dropped. */
bool retransmit_commit(uint32_t samples);

/* Encodes the next packet to send, lost ones first. Returns its size, or 0. */
size_t retransmit_take(uint8_t *wire, struct packet_header header);
/* `next` is the first sequence number that the desk lacks, and `have` a bit for each one after. */
void retransmit_acknowledge(uint32_t next, uint32_t probe_serial, struct cursor have);
/* Where no acknowledgement comes: lets go of all but the last `keep` packets that were sent. */
void retransmit_assume_delivered(uint32_t keep);
/* Drops the oldest segment that is held back, if more than `keep` packets follow it. Returns its
 * samples. */
uint32_t retransmit_forget_segment(uint32_t keep);
