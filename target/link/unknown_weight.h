/* The weight of samples that are gone, and that no other sample carries. It travels as a sample of
 * its own, so that every reader's totals and shares have it. */
#pragma once

#include "shared/stream/sample_parts.h"

/* For each sample that is offered to the stream, whether it gets there or not. */
void unknown_weight_note(unsigned event, const struct sample_parts *parts);
void unknown_weight_add(unsigned event, uint64_t weight);
/* The batch that is being made has this much more to lose. */
void unknown_weight_add_to_batch(unsigned event, uint64_t weight);
void unknown_weight_end_batch(bool was_dropped);
/* Fills in the sample for an event's unknown weight, and forgets that. False if there is none. */
bool unknown_weight_take(unsigned event, struct sample_parts *parts);
