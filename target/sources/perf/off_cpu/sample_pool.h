/* Samples that wait in a pool of fixed size until it is known what weight they have. Of a lean
 * stack only the words that would travel take room. */
#pragma once

#include <stdbool.h>

#include "target/sources/perf/ring.h"

/* 0 stands for none. */
typedef uint16_t pooled_sample;

/* 0 if there is no room. */
pooled_sample sample_pool_put(const struct sample_start *sample, unsigned event);
/* Frees it, and makes `*sample` 0. */
void sample_pool_drop(pooled_sample *sample);
/* The same, but it is returned in a copy, valid until the next one is made. */
struct sample_start *sample_pool_take(pooled_sample *sample);
/* Where that copy is: room for any record. */
void *sample_pool_scratch(void);
bool sample_pool_is_half_full(void);
