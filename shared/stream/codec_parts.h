/* Between the codec's files. `item` is NULL when encoding. */
#pragma once

#include "shared/stream/codec.h"

/* codec.c */
unsigned code_item_symbol(struct codec *codec, unsigned symbol);
/* Returns its id. */
uint32_t code_sampled_ip(struct codec *codec, struct sample_parts *parts);
/* The process's id and the thread's share a word. */
static inline uint32_t codec_process_in(const struct codec *codec, uint64_t word)
{
    return (uint32_t)(codec->big_endian ? word >> 32 : word);
}

/* codec_time.c */
void code_period_and_time(struct codec *codec, struct sample_origin *origin, bool is_clock,
                          uint64_t *words);
/* The time of a record that has no origin. `*interval` is the guess, and becomes the truth. */
uint64_t code_record_time(struct codec *codec, enum interval_kind kind, uint32_t *interval,
                          uint64_t time);

/* codec_records.c */
/* Returns its entry, which stays in place until the next task is coded. */
struct recent_task *code_task(struct codec *codec, enum task_role role, uint32_t id);
uint32_t code_expected_task(struct codec *codec, enum task_role role, uint32_t expected,
                            uint32_t id);
bool codec_get_record(struct codec *codec, unsigned symbol, struct codec_item *item);

/* codec_stack.c */
struct pointer_predictor codec_start_list(struct codec *codec, enum pointer_list_kind kind,
                                          uint64_t ip, uint32_t clue);
void code_chain(struct codec *codec, struct sample_parts *parts, uint32_t ip_id,
                struct codec_item *item);
void code_copy(struct codec *codec, const struct sample_layout *layout, struct sample_parts *parts,
               struct codec_item *item);

/* codec_lean.c: with the sample's IP, whose id it returns. */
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
/* Those of `wanted` that the filter keeps, as a list. */
void code_lean_registers(struct pointer_predictor *predictor, const struct lean_view *view,
                         uint64_t wanted, struct codec_item *item);
