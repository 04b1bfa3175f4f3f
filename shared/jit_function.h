/* A function that a JIT compiler made, as a line of its perf map or a record of its jitdump tells.
 *
 * A perf map has no times, and an address may hold one function after another. So the agent follows
 * the file as it grows, and says between which two moments each line was written. */
#pragma once

#include "shared/cursor.h"

enum {
    /* A function up to this size comes with its code. Stubs keep no frame pointer, so only their
     * instructions say how to leave them. */
    JIT_CODE_MAX = 256,
    JIT_NUMBERS_SIZE_MAX = 8 * VARINT_MAX,
    JITDUMP_RECORD_HEAD = 16,
};

struct jit_function {
    uint64_t process;
    uint64_t serial;           /* A line that is sent again has the same. */
    uint64_t earliest, latest; /* On the samples' clock. Both are 0 where no time is known. */
    uint64_t start, size;
    uint64_t moved_from; /* If not 0, it is the function that started there, and has no name. */
    uint64_t code_size;  /* `size`, or 0. */
    const uint8_t *code;
    const char *name;
};

/* As the stream and our section of perf.data hold it: these numbers, the code and the name. */
uint8_t *jit_function_put_numbers(uint8_t *at, const struct jit_function *function);
/* The code and the name point into the cursor's bytes. */
struct jit_function jit_function_take(struct cursor *in);

/* Whether a mapping is the one by which a JIT compiler announces its jitdump, jit-PID.dump. */
bool jitdump_is_named_by(const char *path);
/* Reads the file's header or a record, from at least JITDUMP_RECORD_HEAD bytes. Returns its whole
 * size. If it tells of a function, fills in its addresses and name, and as `latest` the record's
 * time; else its size is 0. The code follows the name, which may be cut off where the bytes end. */
uint32_t jitdump_read(const uint8_t *bytes, size_t size, bool big_endian,
                      struct jit_function *function);
