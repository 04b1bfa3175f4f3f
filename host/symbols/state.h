/* What the resolver and its objects hold, and what the files of this folder offer each other. */
#pragma once

#include "host/symbols/build_tree.h"
#include "host/symbols/debuginfod.h"
#include "host/symbols/elf_symbols.h"
#include "host/symbols/go_table.h"
#include "host/symbols/resolver.h"
#include "host/symbols/root.h"
#include "host/symbols/symbol_lists.h"
#include "host/symbols/used_files.h"

struct kernel_names {
    const char *release; /* "" if unknown. */
    const char *anchor_name;
    uint64_t anchor_address; /* Where that symbol was on the board; 0 if unknown. */
    struct symbol_table recorded, generated;
    struct table recorded_by_stamp; /* A symbol table for each loading of a module. */
    bool follows_modules;
    struct buffer listed_text;
    struct buffer listed_copy; /* Before it was parsed; only under `keeps_files`. */
    struct kallsyms listed;
    uint64_t listed_slide; /* The board's addresses minus the list's. */
    bool listed_wrong;     /* The list was of another kernel, and is gone. */
};

struct resolver {
    struct resolver_options options;
    VEC(struct symfs_root) roots;
    struct symfs_root cache;
    build_tree_list trees;
    struct debuginfod debuginfod;
    const struct cpu *cpu;
    bool big_endian;
    struct kernel_names kernel;
    struct image *vdso, *compat_vdso; /* The recording's. */
    struct table objects;
    struct table jit_processes; /* By pid. */
    bool shares_jit_object;
    unsigned symbol_count;
    struct arena arena;
    struct arena notices; /* The notices given so far, interned. */
    struct buffer scratch;
};

/* What every `struct object` is the start of. Each part is loaded when it is first needed. */
struct object_state {
    struct object object;
    struct resolver *resolver;
    const char *recorded_path; /* Not cleaned. */
    const char *module;        /* Its name in kallsyms. */
    int32_t pid;
    uint32_t stamp;             /* Of a module. */
    uint64_t member_offset;     /* Where a library lies in its zip. */
    struct object *zip;         /* That zip. */
    struct table members;       /* Of a zip: its objects, by the offsets that were mapped. */
    struct placement first_hit; /* Its length is 0 until there is one. */

    bool image_searched, debug_searched, go_searched, symbols_loaded;
    struct image *image, *debug, *mini;
    struct go_table *go;
    const char *rejected; /* The first file that was there but wouldn't do, and why. */
    const char *rejected_debug;
    used_file_list used_files;

    /* For a kernel or a module: the board's addresses minus the object's, and a module's length. */
    uint64_t base, length;
    bool base_known;

    struct symbol_table table;
    bool complete;                                 /* `table` isn't just the exported functions. */
    struct table symbols, stubs, unnamed, inlined; /* Those handed out, by start or by name. */
    struct source_lines *lines;

    struct symbol_table variables;
    bool variables_loaded;
};

static inline struct object_state *object_state(struct object *object)
{
    return (struct object_state *)object;
}

/* resolver.c */
struct object_state *resolver_member(struct resolver *resolver, const char *path,
                                     const struct file_identity *identity, uint64_t offset);

/* object.c */
struct symbol_table *object_table(struct object_state *state);
const struct symbol *object_inlined_symbol(struct object_state *state, const char *name);
const struct symbol *object_intern_jit_symbol(struct object_state *state,
                                              const struct symbol_entry *entry);
const struct symbol *object_variable_symbol(struct object_state *state,
                                            const struct symbol_entry *entry);
void object_deinit(struct object_state *state);

/* search.c. The images are the caller's, and NULL if nothing fits. */
struct image *search_image(struct object_state *state);
struct image *search_debug_image(struct object_state *state);
/* The file with the DWARF that dwz moved out of `debug`. */
struct image *search_shared_debug_image(struct object_state *state, const struct image *debug);
/* A perf map's or a jitdump's path on the desk, which the caller frees. */
char *search_jit_file(struct object_state *state, const char *path);

/* jit_names.c */
void jit_names_deinit(struct resolver *resolver);

/* used_files.c */
struct search_result {
    enum file_role role;
    const char *path; /* On the desk; NULL for an image in memory. */
    const struct image *image;
    /* What the search went by. Any may be missing. */
    const char *board_path, *debuglink;
    struct build_id build_id;
};

void used_files_note(struct object_state *state, const struct search_result *found);

/* identity.c */
uint64_t image_fingerprint(const struct image *image);
/* The path within the cache of an object whose identity is known. */
const char *identity_cache_entry(const struct object *object, struct arena *arena);
/* "/.build-id/xx/rest", or with `folders` false just the digits. Valid as long as the arena. */
const char *build_id_text(const struct build_id *id, bool folders, struct arena *arena);

/* kernel.c */
bool kernel_init(struct resolver *resolver, struct error *error);
void kernel_deinit(struct kernel_names *kernel);
uint64_t kernel_address(struct object_state *state, const struct placement *placement, uint64_t ip);
/* Whether anything of it came from the board's kallsyms. */
bool kernel_has_names(const struct object_state *state);
/* Looks in what came from the board's kallsyms. `entry` is in the object's addresses. */
bool kernel_find_symbol(struct object_state *state, uint64_t address, struct symbol_entry *entry);

/* source_lines.c */
void source_lines_destroy(struct source_lines *lines);
