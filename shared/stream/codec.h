/* The record codec: kernel records and messages to columns, and back bit for bit. Lean stacks
 * aside, nothing is dropped but the part of a stack copy that the kernel left unwritten.
 *
 * Both ends keep the same history of what has been coded, and predict each field of a sample from
 * it. Only the error of the prediction travels:
 *
 *   event, pid, tid, CPU   a slot in a table of recent combinations, or "origins" (codec.c)
 *   time, period           against the origin's last sample (codec.c)
 *   addresses              a hit in a cache, or a known page and an offset (address_table.c)
 *   call chains, stacks    against what followed each pointer before (codec_stack.c)
 *   a switch, a wake-up    a slot in a table of whole records, or "templates" (codec.c)
 *
 * A function named code_*() serves both directions; columns.h says how. When encoding it gets the
 * real values, and `item` is NULL. When decoding it gets zeros, and fills in what it reads.
 *
 * The whole state is struct codec, and codec_reset() starts it afresh at a key packet. What the
 * history predicts is part of the stream's format, so any change to it needs a new version. */
#pragma once

#include "shared/stack_word.h"
#include "shared/stream/lean.h"
#include "shared/stream/pointer_predictor.h"
#include "shared/stream/stream.h"

enum { CODEC_ORIGINS = 29, CODEC_READ_WORDS = 32, CODEC_MIRROR_BYTES = 1 << 16 };
enum { CODEC_TEMPLATES = 256, CODEC_TEMPLATE_BYTES = 160 };
enum {
    CODEC_PREVIOUS_STACKS = 2,
    CODEC_PREVIOUS_BYTES = CODEC_MIRROR_BYTES / CODEC_PREVIOUS_STACKS
};

/* What many samples have in common: an event, a thread and a CPU. */
struct sample_origin {
    /* A sample's words, with the event's index where the IP is, and `misc` where the time is. */
    uint64_t identity[SAMPLE_WORDS];
    uint64_t time, interval, period; /* Of its last sample. */
    uint64_t unit;                   /* The period of a sample that wasn't thinned. */
};

/* A record that comes again and again with only its time changed, as the scheduler's do. */
struct record_template {
    uint64_t interval; /* From the record before it, the last time. */
    uint32_t hash;     /* The encoder's. */
    uint8_t size, time_at;
    uint8_t bytes[CODEC_TEMPLATE_BYTES]; /* With the time 0. */
};

struct codec {
    struct columns columns;
    bool big_endian;
    unsigned event_count;
    struct sample_layout layouts[STREAM_EVENTS_MAX];

    struct codec_history {
        struct sample_origin origins[CODEC_ORIGINS];
        unsigned origin_count, template_count;
        uint32_t tick; /* Of the clock: the greatest common divisor of the intervals so far. */
        uint64_t identity[SAMPLE_WORDS]; /* Of the newest origin. */
        /* Of the last sample that had each. */
        uint64_t time, address, read[CODEC_READ_WORDS], registers[USER_REGISTERS_MAX];
        uint64_t stack_room; /* The size of a stack copy that nothing cut short. */
        uint64_t stack_top;  /* Where the last copy that was cut short ended. */
        /* The last lean stacks: the encoder has their bytes, and the decoder their words. */
        struct previous_stack {
            uint64_t top;
            uint32_t size, word_size;
            uint32_t word_count;   /* The decoder's. */
            uint32_t code_changes; /* The encoder's: its filter's at the time. */
        } previous[CODEC_PREVIOUS_STACKS];
        unsigned previous_count;
        struct address_table addresses;
    } history;
    /* These are left untouched, and so take no memory, unless the samples need them. */
    bool used_predictor_table, used_stack_mirror;
    struct predictor_table predictor_table;
    struct record_template templates[CODEC_TEMPLATES];
    /* For full stack copies, the last bytes seen at each stack address, modulo its size. For lean
     * stacks, the encoder keeps the bytes of the previous ones here. */
    _Alignas(8) uint8_t stack_mirror[CODEC_MIRROR_BYTES];
};

void codec_reset(struct codec *codec);

/* Only lean events need a filter. */
void codec_put_sample(struct codec *codec, unsigned event, struct sample_parts *parts,
                      const struct lean_filter *filter);
/* Any record, as it is: also a sample that sample_split() doesn't take. */
void codec_put_record(struct codec *codec, const void *record, size_t size);
/* The same for one that is likely to come again but for its time, which lies at that offset. */
void codec_put_repeat(struct codec *codec, const void *record, size_t size, unsigned time_at);
/* The body is the two parts together. */
void codec_put_message(struct codec *codec, enum message_type type, const void *fields,
                       size_t fields_size, const void *tail, size_t tail_size);

/* What the decoder found, and after that the room that it works in. */
struct codec_item {
    enum message_type message; /* 0 for a record. */
    const uint8_t *bytes;
    size_t size;
    bool is_sample, has_lean;
    struct lean_stack lean;

    uint8_t record[1 << 16], chain[1 << 16], read[1 << 16], stack[1 << 16];
    uint8_t registers[8 * USER_REGISTERS_MAX];
    struct stack_word words[1 << 14];
    struct stack_word previous_words[CODEC_PREVIOUS_STACKS][CODEC_PREVIOUS_BYTES / 4];
};

/* False at the end of the columns, or with columns.failed set. */
bool codec_get(struct codec *codec, struct codec_item *item);

/* Between codec.c and codec_stack.c. `item` is NULL when encoding. */
void codec_code_chain(struct codec *codec, struct sample_parts *parts, struct codec_item *item);
void codec_code_copy(struct codec *codec, const struct sample_layout *layout,
                     struct sample_parts *parts, struct codec_item *item);
void codec_code_lean(struct codec *codec, const struct sample_layout *layout,
                     const struct sample_parts *parts, const struct lean_filter *filter,
                     struct codec_item *item);
