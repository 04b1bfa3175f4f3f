/* Symbols listed as text: kallsyms or System.map, and a JIT compiler's perf-PID.map. Also its
 * jitdump. */
#pragma once

#include "host/base/buffer.h"
#include "host/base/table.h"
#include "host/symbols/jit_map.h"
#include "host/symbols/symbol_table.h"

/* The size of a kernel symbol whose end isn't known. */
enum { KALLSYMS_OPEN_ENDED = 1 << 20 };

struct kallsyms_part {
    const char *module; /* "" for the kernel proper. */
    struct symbol_table table;
};

/* A zeroed one is empty. */
struct kallsyms {
    struct table parts;
    uint64_t text, stext; /* The addresses of _text and _stext, or 0. */
};

/* Reads a file or a pipe of up to 512 MB, which may be compressed. */
bool symbol_list_read(const char *path, struct buffer *text, struct error *error);

/* Both change `text`, and the list keeps pointers into it. They pass over lines of another form,
 * with a notice if those stand among the symbols. `name` is for messages. */
bool kallsyms_parse(struct kallsyms *list, struct buffer *text, const char *name,
                    struct error *error);
void perf_map_parse(struct jit_map *map, struct buffer *text, const char *name);
/* Reads up to the first damaged record. Unless `is_timed`, the records' times are left out. */
void jitdump_parse(struct jit_map *map, struct cursor file, bool is_timed);

/* NULL if the module has no symbols here. */
struct symbol_table *kallsyms_table(const struct kallsyms *list, const char *module);
void kallsyms_deinit(struct kallsyms *list);
