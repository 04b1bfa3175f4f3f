/* The record codec: kernel records and messages to a coder's parts, and back bit for bit. Lean
 * stacks aside, nothing is dropped but the part of a stack copy that the kernel left unwritten.
 *
 * Both ends keep the same history of what has been coded, and predict each field from it. Only the
 * error of the prediction travels, in as many bits as such errors have proved to deserve (coder.h):
 *
 *   event, pid, tid, CPU   a slot in a table of recent combinations, or "origins" (codec.c)
 *   time, period           against the origin's last sample (codec_time.c)
 *   addresses              a known page of a file, and an offset (address_table.c)
 *   call chains, stacks    against what followed each pointer before (codec_stack.c, codec_lean.c)
 *   a switch, a mapping    a slot in a table of whole records, or "templates" (codec_records.c)
 *
 * A function named code_*() serves both directions; coder.h says how. When encoding it gets the
 * real values, and `item` is NULL. When decoding it gets zeros, and fills in what it reads.
 *
 * The whole state is struct codec, and codec_reset() starts it afresh at a key packet. What the
 * history predicts is part of the stream's format, so any change to it needs a new version. */
#pragma once

#include "shared/stack_word.h"
#include "shared/stream/frame_walk.h"
#include "shared/stream/pointer_predictor.h"
#include "shared/stream/stream.h"

enum { CODEC_ORIGINS = 32, CODEC_READ_WORDS = 32, CODEC_MIRROR_BYTES = 1 << 16 };
enum { CODEC_TEMPLATES = 256, CODEC_TEMPLATE_BYTES = 512, CODEC_TASKS = 31 };
enum {
    CODEC_PREVIOUS_STACKS = 2,
    CODEC_PREVIOUS_BYTES = CODEC_MIRROR_BYTES / CODEC_PREVIOUS_STACKS
};

/* Each item starts with one of these symbols. Below the first is a sample, from that origin. */
enum item_symbol {
    ITEM_NEW_ORIGIN = CODEC_ORIGINS,
    ITEM_END_OF_BATCH,
    ITEM_MESSAGE,
    ITEM_RECORD,
    ITEM_TASK_RECORD,
    ITEM_NEW_TEMPLATE,
    ITEM_DOUBLE_TABLES,
    ITEM_FIRST_TEMPLATE = 256,
};

/* What many samples have in common: an event, a thread and a CPU. */
struct sample_origin {
    /* A sample's words, with the event's index where the IP is, and `misc` where the time is. */
    uint64_t identity[SAMPLE_WORDS];
    uint64_t time, interval, period; /* Of its last sample. */
    uint64_t unit;                   /* The period of a sample that wasn't thinned. */
    uint64_t stack_top;              /* Where its last copy that was cut short ended. */
    int32_t lateness;                /* Of its last sample, against a clock's regular beat. */
    uint32_t owner;                  /* As in struct recent_task. */
    /* How its last sample was, which the next is likely to be too. */
    uint8_t time_base, abi;
    bool was_in_kernel, had_new_period, was_walked, lacked_rule, had_full_copy;
};

/* A record that comes again and again, with only its time changed, or its task and its address. */
struct record_template {
    uint64_t hash;     /* The encoder's. */
    uint64_t start;    /* Of a mapping, the last time. */
    int32_t distance;  /* From the process's mapping before, in pages. */
    uint32_t interval; /* From the record before it. */
    uint16_t size, time_at;
    uint16_t next; /* A guess at the template of the same task's next record. */
    uint8_t file;  /* Of a mapping. */
};

struct recent_task {
    uint64_t start; /* Of its last mapping. */
    uint32_t id, parent;
    uint32_t owner;    /* The process that made its mappings, which may be an ancestor. */
    uint16_t template; /* Of its last record. */
};

/* Why a task's id is coded. Each has its habits. */
enum task_role { ROLE_SAMPLED, ROLE_ACTOR, ROLE_CHILD, ROLE_OTHER, TASK_ROLES };

enum interval_kind {
    INTERVAL_ON_BEAT,
    INTERVAL_AFTER_OWN,
    INTERVAL_AFTER_ANY,
    INTERVAL_OF_REPEAT,
    INTERVAL_OF_TASK,
    INTERVAL_OF_MAPPING,
    INTERVAL_KINDS,
};

struct codec_models {
    struct guess_model items, task_templates;
    uint16_t item_guesses[256], first_templates;
    struct number_model identity[SAMPLE_WORDS], sizes, address, read, weight;
    probability in_kernel[2], new_period[2], time_bases[3][4], on_tick;
    struct number_model period_times, period_unit, intervals[INTERVAL_KINDS];
    probability task_ranks[TASK_ROLES][CODEC_TASKS + 1], is_expected_task[TASK_ROLES], starts[4];
    struct number_model new_tasks, own_time, trailer[2], start_pages;
    probability abis[3][4], is_walked[2], lacks_rule[2], has_root, is_at_pc[2], is_full[2];
    probability is_near_top, has_no_chain[2];
    struct number_model ruled_frames, pc_register, tops, copy_sizes, unchanged, changed;
};

struct codec_history {
    struct sample_origin origins[CODEC_ORIGINS];
    struct record_template templates[CODEC_TEMPLATES];
    uint8_t template_hints[2 * CODEC_TEMPLATES]; /* The encoder's: slots by their hashes. */
    struct recent_task tasks[CODEC_TASKS];       /* The most recent first. */
    unsigned origin_count, template_count, last_origin;
    uint16_t last_items[2];
    uint32_t tick; /* Of the clock: the greatest common divisor of the intervals so far. */
    /* Of the last item that had each. */
    uint64_t time, address, new_task, trailer[2], pc_register;
    uint64_t read[CODEC_READ_WORDS], registers[USER_REGISTERS_MAX];
    uint64_t stack_room; /* The size of a stack copy that nothing cut short. */
    /* The last lean stacks: the encoder has their bytes, and the decoder their words. */
    struct previous_stack {
        uint64_t top;
        uint32_t size, word_size;
        uint32_t word_count; /* The decoder's. */
        uint32_t version;    /* The encoder's: lean_version() at the time. */
    } previous[CODEC_PREVIOUS_STACKS];
    unsigned previous_count;
    struct codec_models models;
    struct address_table addresses; /* Last, since its end is touched only once it has grown. */
};

/* What the encoder knows of the board's code. It outlasts key packets. */
struct board_code {
    struct lean_filter filter;
    struct code_maps maps;
    struct frame_rules rules;
    struct walked_stack walked; /* Of the last lean sample. */
};

struct codec {
    struct coder coder;
    struct board_code *board; /* NULL when decoding. */
    bool big_endian;
    unsigned event_count;
    struct sample_layout layouts[STREAM_EVENTS_MAX];
    uint32_t item_count, copied_bytes; /* Of this batch. */
    bool wants_rules;                  /* A sample of this batch lacked one. */

    struct codec_history history;
    /* These are left untouched, and so take no memory, unless the samples need them. */
    bool used_predictor_table, used_stack_mirror;
    struct predictor_table predictor_table;
    /* For full stack copies, the last bytes seen at each stack address, modulo its size. For lean
     * stacks, the encoder keeps the bytes of the previous ones here. */
    _Alignas(8) uint8_t stack_mirror[CODEC_MIRROR_BYTES];
};

void codec_reset(struct codec *codec);

void codec_put_sample(struct codec *codec, unsigned event, struct sample_parts *parts);
/* Any record, as it is: also a sample that sample_split() doesn't take. */
void codec_put_record(struct codec *codec, const void *record, size_t size);
/* The same for one that is likely to come again but for its time, which lies at that offset. */
void codec_put_repeat(struct codec *codec, const void *record, size_t size, unsigned time_at);
/* The same for a FORK, EXIT, COMM or MMAP2, whose trailer has its time there. `file` is a mapping's
 * code_file_key(). */
void codec_put_task_record(struct codec *codec, const void *record, size_t size, unsigned time_at,
                           uint32_t file);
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
    uint8_t templates[CODEC_TEMPLATES][CODEC_TEMPLATE_BYTES];
};

/* False at the end of the batch, or with coder.failed set. */
bool codec_get(struct codec *codec, struct codec_item *item);
