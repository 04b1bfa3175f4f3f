/* What a reader of version 1 keeps. A batch has eight columns of bytes, each of one kind. */
#pragma once

#include "host/base/buffer.h"
#include "host/link/version1/version1.h"

enum v1_column {
    V1_HEAD,
    V1_SIZE,
    V1_ADDRESS,
    V1_RUN,
    V1_CHOICE,
    V1_GAP,
    V1_DATA,
    V1_BITS,
    V1_COLUMNS
};

enum { V1_ORIGINS = 29, V1_PAGES = 1024, V1_CACHE_LINES = 128, V1_BUCKETS = 2048, V1_WAYS = 5 };

enum v1_list_kind { V1_CHAIN, V1_STACK_POINTER, V1_REGISTERS, V1_STACK };

/* What the samples so far predict. Zeroed at a key packet. */
struct v1_history {
    struct v1_origin {
        uint64_t identity[SAMPLE_WORDS], time, interval, period, unit;
    } origins[V1_ORIGINS];
    unsigned origin_count, page_count, previous_count;
    uint32_t tick;
    uint64_t identity[SAMPLE_WORDS], time, address, stack_room, stack_top, last_page;
    uint64_t read[32], registers[USER_REGISTERS_MAX];
    struct previous_stack previous[2];
    uint64_t pages[V1_PAGES];
    /* Of sampled addresses, and of callers. */
    uint32_t cache[2][V1_CACHE_LINES];
    uint8_t credit[2][V1_CACHE_LINES];
    struct v1_bucket {
        uint32_t steps[V1_WAYS];
        uint16_t tags[V1_WAYS];
    } buckets[V1_BUCKETS];
    uint8_t mirror[1 << 16];
};

struct version1 {
    const struct codec *codec;
    struct buffer stored[V1_COLUMNS];
    struct cursor columns[V1_COLUMNS];
    bool failed;
    unsigned bit_count;
    uint32_t bits;
    struct v1_history history;
};

/* A list of pointers that is being read. Set the first line, and zero the rest. */
struct v1_list {
    enum v1_list_kind kind;
    uint64_t ip, sp;
    unsigned word_size;

    uint32_t next, previous, run;
    bool in_run;
};

/* columns.c. After a failure all read as zeros, or NULL. */
unsigned v1_byte(struct version1 *reader, enum v1_column column);
uint64_t v1_number(struct version1 *reader, enum v1_column column);
uint64_t v1_change(struct version1 *reader, uint64_t *last);
uint64_t v1_bits(struct version1 *reader, unsigned count);
uint64_t v1_magnitude(struct version1 *reader);
const uint8_t *v1_bytes(struct version1 *reader, size_t size);

/* pointers.c */
uint64_t v1_sampled_address(struct version1 *reader);
/* False at the list's end. On a stack, the value 0 ends a span that is as in the previous one. */
bool v1_next_pointer(struct version1 *reader, struct v1_list *list, uint32_t *position,
                     uint64_t *value);

/* stacks.c */
void v1_chain(struct version1 *reader, struct sample_parts *parts, struct codec_item *item);
void v1_copy(struct version1 *reader, const struct sample_layout *layout,
             struct sample_parts *parts, struct codec_item *item);
void v1_lean(struct version1 *reader, const struct sample_layout *layout, uint64_t ip,
             struct codec_item *item);
