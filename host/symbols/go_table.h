/* The table by which Go's runtime walks its own stacks, .gopclntab. Stripping leaves it in place.
 * It has each function's name, and for each instruction its line, the calls that it was inlined
 * through and the size of the frame. All texts are the file's: untrusted, and valid as long as the
 * image. */
#pragma once

#include "host/symbols/debug_info.h"

/* What the linker says of a function, since Go 1.17. */
enum go_function_flag { GO_TOP_FRAME = 1, GO_WRITES_SP = 2 };

struct go_function {
    uint64_t start, end;
    const char *name;
    unsigned flags;
    uint64_t record; /* The address of its entry in the table. */
};

struct go_table;

/* NULL if the file holds no Go code. */
struct go_table *go_table_open(const struct image *image);
void go_table_close(struct go_table *table);
/* That of the file that ran, or NULL. It belongs to the object. */
const struct go_table *object_go_table(struct object *object);

size_t go_table_count(const struct go_table *table);
/* False before Go 1.17, where every function's `flags` is 0. */
bool go_table_has_flags(const struct go_table *table);
/* False if that entry is damaged. */
bool go_table_function(const struct go_table *table, size_t index, struct go_function *function);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* How far the function has moved the stack pointer down, before the instruction at `address`. False
 * for C code that Go's own linker has listed, and in the padding after a function. */
bool go_frame_size(const struct go_table *table, const struct go_function *function,
                   uint64_t address, uint32_t *size);
/* The source file of the function's first instruction, or "". */
const char *go_function_file(const struct go_table *table, const struct go_function *function);
/* As debug_info_find(). */
size_t go_table_positions(const struct go_table *table, uint64_t address,
                          struct debug_position positions[INLINE_DEPTH_MAX]);
