/* What the codec's files call in each other. `item` is NULL when encoding. */
#pragma once

#include "shared/stream/codec.h"

/* codec.c */
unsigned code_item_symbol(struct codec *codec, unsigned symbol);
/* Returns the IP's address id (address_table.h). */
uint32_t code_sampled_ip(struct codec *codec, struct sample_parts *parts);
/* The pid in a sample's WORD_TID, which holds the pid and the tid in the board's byte order. */
static inline uint32_t codec_process_in(const struct codec *codec, uint64_t word)
{
    return (uint32_t)(codec->big_endian ? word >> 32 : word);
}

/* codec_time.c */
/* The time as it travels. */
uint64_t codec_round_time(const struct codec *codec, uint64_t time);
void code_period_and_time(struct codec *codec, struct sample_origin *origin, bool is_clock,
                          uint64_t *words);
/* The time of a record that is no sample. `*interval` is the predicted time since the last item,
 * and is replaced by the real one. */
uint64_t code_record_time(struct codec *codec, enum interval_kind kind, uint32_t *interval,
                          uint64_t time);
/* A second time of the record that was given its time last. */
uint64_t code_own_time(struct codec *codec, uint64_t time);

/* codec_records.c */
/* Codes a task's id as its rank among the recent tasks, and moves it to the front. Returns its
 * entry, which is valid until the next task is coded. */
struct recent_task *code_task(struct codec *codec, enum task_role role, uint32_t id);
/* One flag if the id is the expected one, and else code_task() too. */
uint32_t code_expected_task(struct codec *codec, enum task_role role, uint32_t expected,
                            uint32_t id);
bool codec_get_record(struct codec *codec, unsigned symbol, struct codec_item *item);

/* codec_messages.c */
bool codec_get_message(struct codec *codec, struct codec_item *item);
bool codec_get_kernel_symbol(struct codec *codec, struct codec_item *item);

/* codec_stack.c */
/* A predictor for one list. struct pointer_predictor explains `ip` and `clue`. */
struct pointer_predictor codec_start_list(struct codec *codec, enum pointer_list_kind kind,
                                          uint64_t ip, uint32_t clue);
void code_chain(struct codec *codec, struct sample_parts *parts, uint32_t ip_id,
                struct codec_item *item);
/* The user registers and the stack copy of a sample that isn't lean. */
void code_copy(struct codec *codec, const struct sample_layout *layout, struct sample_parts *parts,
               struct codec_item *item);

/* codec_lean.c: codes a lean stack and the sample's IP. Returns the IP's address id. */
uint32_t code_lean(struct codec *codec, struct sample_origin *origin,
                   const struct sample_layout *layout, struct sample_parts *parts,
                   struct codec_item *item);

/* codec_lean_words.c and codec_frames.c: the two forms of a lean stack. Decoding, each gets a view
 * without a sample, and sets its `sp`. The second returns the id of the user's PC. */
void code_filtered_stack(struct codec *codec, struct sample_origin *origin, struct lean_view *view,
                         uint64_t ip, uint32_t ip_id, struct codec_item *item);
uint32_t code_walked_stack(struct codec *codec, struct sample_origin *origin,
                           struct lean_view *view, uint64_t *pc, struct codec_item *item);
uint32_t code_copy_size(struct codec *codec, struct sample_origin *origin,
                        const struct lean_view *view);
/* Codes the registers in the mask `wanted` that lean_keeps_register() accepts, except SP. */
void code_lean_registers(struct pointer_predictor *predictor, const struct lean_view *view,
                         uint64_t wanted, struct codec_item *item);
