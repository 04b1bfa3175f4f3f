/* The record codec: compresses the kernel's records and the agent's messages (together, "items") on
 * the board, and restores them bit for bit on the desk. It drops only the part of a stack copy that
 * the kernel left unwritten, and if asked the nanoseconds of times. A lean sample (lean.h) comes
 * back without its registers and stack: what was kept of those is in the item, and `misc` gains
 * MISC_FRAME_RULES if a walk (frame_walk.h) chose it.
 *
 * Both ends keep the same history of what has been coded, and predict each field from it. Only the
 * error of the prediction travels, in as many bits as such errors have proved to deserve (coder.h):
 *
 *   event, pid, tid, CPU   a slot in a table of recent combinations, or "origins" (codec.c)
 *   time, period           against the origin's last sample (codec_time.c)
 *   addresses              a known page of a file, and an offset (address_table.c)
 *   call chains, stacks    against what followed each pointer before (codec_stack.c, codec_lean.c)
 *   a switch, a mapping    a slot in a table of whole records, or "templates" (codec_records.c)
 *   a kernel symbol        its distance from the one before (codec_messages.c)
 *
 * A sample is split into fields (sample_parts.h), which code_sample() in codec.c codes in turn.
 * Lists of pointers go through pointer_predictor.h, which names addresses by address_table.h, which
 * turns them into files and offsets by code_maps.h and file_biases.h. All of it ends in coder.h,
 * whose output packer.h writes to the stream in batches.
 *
 * Where "code" is the verb in a function's name, as in code_sample(), the function serves both
 * directions; coder.h says how. When encoding it gets the real values, and `item` is NULL. When
 * decoding it gets zeros, and fills in what it reads. A member that is called "the encoder's" or
 * "the decoder's" is used at that end only.
 *
 * The whole state is struct codec. codec_reset() starts it afresh at each key packet, which is
 * where a reader can join the stream. What the history predicts is part of the stream's format, so
 * any change to it needs a new version.
 *
 * The codec doesn't repair damage. A packet that fails its CRC is sent again if the agent hears the
 * desk. If one stays missing, or `coder.failed` is set, the two histories differ from there on. So
 * host/link/decoder.c drops everything up to the next key packet, and the agent's running totals
 * tell how many samples that was. Key packets come regularly, and the desk asks for one at once
 * with ACK_NEED_KEY, which only the flight recorder ignores. */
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

/* Each item starts with a symbol. Those below ITEM_NEW_ORIGIN are the slot of a sample's origin,
 * and those from ITEM_FIRST_TEMPLATE on give the slot of a template that repeats. */
enum item_symbol {
    ITEM_NEW_ORIGIN = CODEC_ORIGINS,
    ITEM_END_OF_BATCH,
    ITEM_MESSAGE,
    ITEM_RECORD,
    ITEM_TASK_RECORD,
    ITEM_NEW_TEMPLATE,
    ITEM_DOUBLE_TABLES,
    ITEM_KERNEL_SYMBOL,
    ITEM_FIRST_TEMPLATE = 256,
};

/* What many samples have in common: an event, a thread and a CPU. */
struct sample_origin {
    /* A sample's words, with the event's index where the IP is, and `misc` where the time is. */
    uint64_t identity[SAMPLE_WORDS];
    uint64_t time, interval, period; /* Of its last sample. */
    uint64_t unit;                   /* Its periods are multiples of this: code_period(). */
    uint64_t stack_top;              /* Where its last short stack copy ended. */
    int32_t lateness;                /* Of its last sample: see codec_time.c. */
    uint32_t owner;                  /* As in struct recent_task. */
    /* What its last sample was like. Each picks the probability for that property of the next. */
    uint8_t time_base, abi;
    bool was_in_kernel, had_new_period, was_walked, lacked_rule, had_full_copy;
};

/* A record that comes again and again, with only its time changed, or its task and its address. */
struct record_template {
    uint64_t hash;     /* The encoder's. */
    uint64_t start;    /* A mapping's address when it last came. */
    int32_t distance;  /* That address less the task's previous mapping's, in pages. */
    uint32_t interval; /* The time from the item before it, when it last came. */
    uint16_t size, time_at;
    uint16_t next; /* A guess at the template of the same task's next record. */
    uint8_t file;  /* A mapping's file, from file_biases_number(). */
};

struct recent_task {
    uint64_t start; /* Of its last mapping. */
    uint32_t id, parent;
    /* The process whose file biases apply. A forked child has its parent's until it maps a file. */
    uint32_t owner;
    uint16_t template; /* Of its last record. */
};

/* Why a task's id is coded. Each role has its own probabilities. The actor is the thread that
 * caused a record, and the child is the one that a FORK creates. */
enum task_role { ROLE_SAMPLED, ROLE_ACTOR, ROLE_CHILD, ROLE_OTHER, TASK_ROLES };

/* What a time is predicted from. The first three are for samples (codec_time.c), and the others for
 * records that come from templates. The last is for the second time of a FORK or an EXIT. */
enum interval_kind {
    INTERVAL_ON_BEAT,
    INTERVAL_AFTER_OWN,
    INTERVAL_AFTER_ANY,
    INTERVAL_OF_REPEAT,
    INTERVAL_OF_TASK,
    INTERVAL_OF_MAPPING,
    INTERVAL_WITHIN_RECORD,
    INTERVAL_KINDS,
};

/* The learned probabilities. A small array is mostly indexed by the value that came last time. */
struct codec_models {
    struct guess_model items, task_templates;
    uint16_t item_guesses[256], first_templates;
    struct number_model identity[SAMPLE_WORDS], sizes, address, read, weight;
    probability in_kernel[2], new_period[2], time_bases[3][4], on_tick;
    struct number_model period_times, period_unit, intervals[INTERVAL_KINDS];
    probability task_ranks[TASK_ROLES][CODEC_TASKS + 1], is_expected_task[TASK_ROLES], starts[4];
    struct number_model new_tasks, trailer[2], start_pages;
    probability abis[3][4], is_walked[2], lacks_rule[2], has_root, is_at_pc[2], is_full[2];
    probability is_near_top, has_no_chain[2];
    struct number_model ruled_frames, pc_register, tops, copy_sizes, unchanged, changed;
    probability is_symbol_aligned;
    struct number_model message_sizes, symbol_gaps, symbol_sizes;
};

struct codec_history {
    struct sample_origin origins[CODEC_ORIGINS];
    struct record_template templates[CODEC_TEMPLATES];
    uint8_t template_hints[2 * CODEC_TEMPLATES]; /* The encoder's: slots by their hashes. */
    struct recent_task tasks[CODEC_TASKS];       /* The most recent first. */
    unsigned origin_count, template_count, last_origin;
    uint16_t last_items[2];
    uint32_t tick; /* Of the clock: the greatest common divisor of the intervals so far. */
    /* The last value of each of these fields, from which the next is coded as a change. */
    uint64_t time, address, new_task, trailer[2], pc_register, symbol_end;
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
    struct address_table addresses; /* Last: codec_reset() skips its unused end. */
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
    /* The encoder's, set before the first record: every time is rounded down to a microsecond. */
    bool rounds_times;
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
/* Any record, as it is: also a sample that sample_split() doesn't take. `time_at` is the offset of
 * its time, or 0 if it has none. */
void codec_put_record(struct codec *codec, const void *record, size_t size, unsigned time_at);
/* The same for one that is likely to come again but for its time. */
void codec_put_repeat(struct codec *codec, const void *record, size_t size, unsigned time_at);
/* The same for a FORK, EXIT, COMM or MMAP2, where `time_at` is that of the time in its sample_id
 * trailer. `file` is a mapping's code_file_key(). */
void codec_put_task_record(struct codec *codec, const void *record, size_t size, unsigned time_at,
                           uint32_t file);
/* The message's body is `fields` followed by `tail`. */
void codec_put_message(struct codec *codec, enum message_type type, const void *fields,
                       size_t fields_size, const void *tail, size_t tail_size);

/* The item that the decoder found, followed by the buffers that it works in. */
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
