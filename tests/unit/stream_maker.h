/* Makes an agent's stream, as a board of either byte order would, from seeded random records. */
#pragma once

#include "host/base/buffer.h"
#include "shared/perf_abi.h"
#include "shared/stream/packer.h"
#include "shared/stream/packet.h"

enum { MAKER_EVENTS = 3, MAKER_CODE = 0x400000, MAKER_CODE_SIZE = 0x40000, MAKER_SP_REGISTER = 13 };

struct stream_maker {
    uint64_t random, time;
    uint64_t tick;    /* Of the clock, in nanoseconds. */
    unsigned time_at; /* In the last sample or task record. */
    bool big_endian, key_due;
    struct board_code code;
    struct buffer facts, packed, record;
    uint64_t counts[STREAM_COUNTS];
    uint8_t stack[4096];
    VEC(struct packet) packets;
    struct packer packer;
};

/* One at a time. With `lean`, every event has lean stacks; else their fields are random. */
struct stream_maker *maker_create(uint64_t seed, bool big_endian, bool lean);
void maker_destroy(struct stream_maker *maker);
uint64_t maker_random(struct stream_maker *maker, uint64_t below);

/* Each leaves what it added in `record`. A sample returns its event. */
unsigned maker_add_sample(struct stream_maker *maker);
void maker_add_other(struct stream_maker *maker);
/* A FORK, EXIT, COMM, MMAP2 or SWITCH, mostly like one before. */
void maker_add_task_record(struct stream_maker *maker);
/* Gives the encoder random frame rules for all of the code, as a hostile desk might. */
void maker_add_rules(struct stream_maker *maker);
/* Ends the batch, and with `new_key` the segment. */
void maker_flush(struct stream_maker *maker, bool new_key);
void maker_finish(struct stream_maker *maker);
void maker_encode(const struct stream_maker *maker, struct buffer *wire);
