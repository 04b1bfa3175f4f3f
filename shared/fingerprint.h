/* The fingerprint of an ELF file's code, which identifies a build that has no build-id. It reads
 * only what the loader reads, so stripping a file doesn't change it. The agent and the desk must
 * agree on it for ever: docs/stream.md has the definition. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FINGERPRINT_STEP_BYTES = 16 << 10 };

/* A zip may hold libraries that are mapped from it. Its fingerprint is that of its last bytes,
 * where its directory has the checksum and the place of each member. */
#define ZIP_MAGIC "PK\3\4"
enum { FINGERPRINT_ZIP_BYTES = 1 << 20 };

/* Returns how many bytes there were at that offset of the file. */
typedef size_t fingerprint_read_fn(void *file, void *out, size_t size, uint64_t offset);

struct fingerprint_range {
    uint64_t offset, size;
};

struct fingerprint {
    uint64_t value; /* Once it is complete. 0 if the file is no zip or ELF file with code. */

    fingerprint_read_fn *read;
    void *file;
    bool is_wide, big_endian;
    uint64_t segments_offset;
    unsigned segment_count, next_segment;
    /* What tools rewrite after linking: the two headers, the dynamic section and its strings. */
    struct fingerprint_range skipped[4];
    struct fingerprint_range left; /* Of the segment in hand. */
    uint32_t multiplier;
};

void fingerprint_begin(struct fingerprint *fingerprint, fingerprint_read_fn *read, void *file,
                       uint64_t file_size);
/* Reads at most FINGERPRINT_STEP_BYTES. False once the value is complete. */
bool fingerprint_step(struct fingerprint *fingerprint);
