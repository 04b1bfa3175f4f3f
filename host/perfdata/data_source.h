/* PERF_SAMPLE_DATA_SRC: what a sampled instruction did with memory, and what served it. */
#pragma once

#include "host/base/buffer.h"

/* Each part is a set of bits, unless it is said to be a number. */
enum { MEM_OP_LOAD = 1 << 1, MEM_OP_STORE = 1 << 2 };
enum {
    MEM_LEVEL_UNKNOWN = 1 << 0,
    MEM_LEVEL_HIT = 1 << 1,
    MEM_LEVEL_MISS = 1 << 2,
    MEM_LEVEL_L1 = 1 << 3,
    MEM_LEVEL_FILL_BUFFER = 1 << 4,
    MEM_LEVEL_L2 = 1 << 5,
    MEM_LEVEL_L3 = 1 << 6,
    MEM_LEVEL_LOCAL_RAM = 1 << 7,
    MEM_LEVEL_REMOTE_RAM = 3 << 8, /* These two have a bit for one hop, and one for two. */
    MEM_LEVEL_REMOTE_CACHE = 3 << 10,
    MEM_LEVEL_IO = 1 << 12,
    MEM_LEVEL_UNCACHED = 1 << 13,
};
/* The kernel keeps the last two in a part of their own. */
enum {
    MEM_SNOOP_HIT = 1 << 2,
    MEM_SNOOP_HIT_MODIFIED = 1 << 4,
    MEM_SNOOP_FORWARDED = 1 << 5,
    MEM_SNOOP_PEER = 1 << 6,
};
enum { MEM_LOCK_UNKNOWN = 1 << 0, MEM_LOCK_LOCKED = 1 << 1 };
enum { MEM_BLOCKED_UNKNOWN = 1 << 0, MEM_BLOCKED_DATA = 1 << 1, MEM_BLOCKED_ADDRESS = 1 << 2 };

/* Every part says that it is unknown. */
enum { DATA_SOURCE_UNKNOWN = 0x5080021 };

struct data_source {
    uint16_t level;
    uint8_t operation, snoop, lock, tlb, blocked;
    uint8_t level_number, hops; /* Numbers, with which newer kernels describe the level; or 0. */
    bool is_remote;
};

struct data_source data_source_decode(uint64_t word);

/* These append a part in perf's words, as in "L3 hit". */
void data_source_print_level(struct buffer *out, struct data_source source);
void data_source_print_snoop(struct buffer *out, struct data_source source);
void data_source_print_tlb(struct buffer *out, struct data_source source);
void data_source_print_lock(struct buffer *out, struct data_source source);
void data_source_print_blocked(struct buffer *out, struct data_source source);
/* All parts, as perf script has them. */
void data_source_print(struct buffer *out, struct data_source source);
