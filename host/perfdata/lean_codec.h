/* Lean stacks as perf.data stores them: each as its difference from the same thread's last one, by
 * absolute address, and all in one zstd stream. They are written and read in the order of their
 * samples in the file, with bounded memory. docs/perf-data.md has the bytes. */
#pragma once

#include "host/base/arena.h"
#include "host/base/buffer.h"
#include "host/base/cpu.h"
#include "shared/stack_word.h"

/* A record has at most 64 KiB, and so has the stack copy that the words came from. */
enum { LEAN_WORDS_MAX = 16384 };

struct lean_encoder;

struct lean_encoder *lean_encoder_create(const struct cpu *cpu);
void lean_encoder_destroy(struct lean_encoder *encoder);
/* Both append to `out` whatever compressed bytes are ready. */
void lean_encode(struct lean_encoder *encoder, int32_t tid, const struct lean_stack *stack,
                 struct buffer *out);
void lean_encoder_finish(struct lean_encoder *encoder, struct buffer *out);

struct lean_decoder;

/* The bytes stay the caller's. */
struct lean_decoder *lean_decoder_create(const uint8_t *bytes, size_t size);
void lean_decoder_destroy(struct lean_decoder *decoder);
/* The next stack, allocated in `arena`. NULL from the end of the stream, or from damage, on. */
const struct lean_stack *lean_decode(struct lean_decoder *decoder, struct arena *arena);
/* How many of the compressed bytes it has consumed. */
size_t lean_decoder_position(const struct lean_decoder *decoder);
