/* A program, library, kernel, module or other mapped code, and the names in it.
 *
 * An "address" here is the object's own, the same in every process: the virtual address in its ELF
 * file, or the offset in the mapped file where no ELF file was found. All names are fit to print.
 */
#pragma once

#include "host/symbols/image.h"
#include "shared/file_identity.h"

enum object_kind { OBJECT_FILE, OBJECT_KERNEL, OBJECT_MODULE, OBJECT_VDSO, OBJECT_ANONYMOUS };

struct object {
    unsigned id; /* Counts from 0. */
    enum object_kind kind;
    const char *path;              /* As perf script shows it. */
    const char *name;              /* As perf report shows it: "libc.so.6", "[kernel.kallsyms]". */
    struct file_identity identity; /* As the recording has it. */
};

struct symbol {
    unsigned id; /* Counts from 0, over the symbols handed out so far. */
    struct object *object;
    const char *name;
    uint64_t start, size;
    bool mode_bit; /* Its code has the mode bit. */
    bool unnamed;  /* Found from the code, and called "libfoo.so+0x1a2b0". */
    bool inlined;  /* One for each name in an object; it has no start or size. */
};

/* Where a mapping record put an object. */
struct placement {
    uint64_t start, length, offset;
};

struct source_position {
    const struct symbol *inlined; /* NULL in the last, which is the real function's. */
    const char *file;             /* NULL if unknown. */
    unsigned line;
};

/* What a mapping of the object holds: in a zip one of its libraries, and else the object itself. */
struct object *object_mapped_at(struct object *object, const struct placement *placement);
/* The zip that a library was mapped from, or NULL. */
struct object *object_zip(struct object *object);
/* Where an address of a mapping lies in the object's image. */
uint64_t object_file_offset(struct object *object, const struct placement *placement, uint64_t ip);
uint64_t object_address(struct object *object, const struct placement *placement, uint64_t ip);
/* NULL if no symbol holds the address. Names in anonymous memory go by time: see jit_names.h. */
const struct symbol *object_symbol(struct object *object, uint64_t address);
/* A name that the recording holds. It counts only where the desk has no full symbols, and must
 * last as long as the object. */
void object_add_symbol(struct object *object, uint64_t start, uint64_t size, const char *name);
/* The one symbol for a function without a name that starts at `start`. */
const struct symbol *object_unnamed_symbol(struct object *object, uint64_t start, uint64_t size,
                                           bool mode_bit);
/* The last symbol that starts at or before an address, or NULL. */
const struct symbol *object_symbol_before(struct object *object, uint64_t address);
/* That one, and the next. */
void object_neighbours(struct object *object, uint64_t address, const struct symbol **before,
                       const struct symbol **after);
/* The source line of an address and the calls that it was inlined through, innermost first.
 * Returns how many; 0 without debug information. */
size_t object_source_positions(struct object *object, uint64_t address,
                               const struct source_position **positions);

/* The path on the desk of a file that the debug information names, which the caller frees; or NULL.
 */
char *object_find_source(struct object *object, const char *path);
/* Then the paths in its debug information are a stranger's, and must not lead to the desk's files.
 */
bool object_is_from_archive(struct object *object);

/* The file that ran, and its separate debug file. NULL where there is none. */
const struct image *object_image(struct object *object);
const struct image *object_debug_image(struct object *object);
/* That of either file; cpu_unknown without both. */
const struct cpu *object_cpu(struct object *object);
/* The section of a module's file that holds an address, and the address of its first byte. */
bool object_section(struct object *object, uint64_t address, const char **name, uint64_t *start);
/* Whether its names come from a file that nothing in the recording shows to be the right one. */
bool object_is_unchecked(struct object *object);
/* Why addresses in it may have no name, and the fix. NULL if it has full symbols. */
const char *object_problem(struct object *object);
