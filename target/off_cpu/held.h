/* Samples that wait in a pool of fixed size until it is known what weight they have. Of a lean
 * stack only the words that would travel take room. */
#pragma once

#include <stdbool.h>

#include "target/counters/ring.h"

/* 0 stands for none. */
typedef uint16_t held_sample;

/* 0 if there is no room. */
held_sample held_put(const struct sample_start *sample, unsigned event);
/* Frees it, and makes `*sample` 0. */
void held_drop(held_sample *sample);
/* The same, but it is returned in a copy, valid until the next one is made. */
struct sample_start *held_take(held_sample *sample);
/* Where that copy is: room for any record. */
void *held_scratch(void);
bool held_is_half_full(void);
