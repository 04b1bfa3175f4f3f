/* Finds the files that ran on the board. It owns every object and symbol, and pointers to them stay
 * valid until it is destroyed. Files are opened when an object is first asked about an address. */
#pragma once

#include "host/base/arena.h"
#include "host/base/buffer.h"
#include "host/symbols/object.h"
#include "host/symbols/packed_files.h"
#include "shared/kernel_symbol.h"
#include "shared/options.h"

struct resolver_options {
    struct option_list symfs; /* None means "/". */
    const char *vmlinux, *kallsyms;
    const char *buildid_dir; /* The cache that --fetch fills; NULL means the default. */
    /* That the recording came in, or NULL. Its roots go first, and "/" is then no default. */
    const struct packed_files *archive;
    bool offline;     /* Asks no debuginfod server. */
    bool keeps_files; /* For an archive: see used_files.h. */
    bool demangle;
    bool verbose; /* Lists the paths tried, on standard error. */
    bool quiet;   /* Doesn't name the files that it refuses. */
    /* If not NULL, is asked about a file for which the recording has no identity. Returns why it
     * can't be the one that ran, or NULL. `first` is the mapping that was hit first, or NULL. */
    const char *(*check_file)(void *context, const char *recorded_path,
                              const struct placement *first, const struct image *image,
                              struct arena *arena);
    void *check_file_context;
};

/* The path to give for the vDSO of a 32-bit process on a 64-bit kernel. It is shown as "[vdso]". */
#define VDSO32_PATH "[vdso32]"

struct resolver;

/* Fails if an option names something that is missing or unusable. */
struct resolver *resolver_create(const struct resolver_options *options, struct error *error);
void resolver_destroy(struct resolver *resolver);

/* The one object for a mapping record's path and identity, which may be NULL. `pid` matters only
 * for anonymous memory, whose names come from perf-PID.map. */
struct object *resolver_object(struct resolver *resolver, const char *path,
                               const struct file_identity *identity, bool kernel, int32_t pid);
/* One loading of a module. Its symbols are those that were recorded with the same stamp. */
struct object *resolver_module(struct resolver *resolver, const char *path,
                               const struct file_identity *identity, uint32_t stamp);

/* What the recording itself holds. These may come at any time, as they do in a live view. */
/* Files for another CPU are then refused, even where no build-id was recorded. */
void resolver_set_cpu(struct resolver *resolver, const struct cpu *cpu, bool big_endian);
void resolver_set_kernel(struct resolver *resolver, const char *release, const char *anchor_name,
                         uint64_t anchor_address);
/* The recording maps each module for just as long as it was loaded. */
void resolver_follow_modules(struct resolver *resolver);
void resolver_add_kernel_symbol(struct resolver *resolver, const struct kernel_symbol *symbol);
void resolver_set_vdso(struct resolver *resolver, const void *bytes, size_t size);
void resolver_set_compat_vdso(struct resolver *resolver, const void *bytes, size_t size);

typedef VEC(struct object *) object_list;

/* Takes the pages of the open files out of resident memory. They stay readable. */
void resolver_release_pages(struct resolver *resolver);
/* Adds the objects opened so far for which object_is_unchecked() holds. */
void resolver_list_unchecked(struct resolver *resolver, object_list *objects);

/* Appends a sentence on where the board's build system keeps unstripped files. It may hold paths,
 * and isn't cleaned. */
void resolver_describe_build(const struct resolver *resolver, struct buffer *text);

/* For options that need source lines: fails in a build without libdw, and says so. */
bool resolver_require_source(const char *option, struct error *error);

/* Where the cache holds, or would hold, an object whose identity is known. The caller frees it. */
char *resolver_cache_path(const struct resolver_options *options, const struct object *object);
/* Why a file isn't the build that was recorded, or NULL. The text is in the arena. */
const char *identity_mismatch(const struct file_identity *recorded, const struct image *image,
                              struct arena *arena);
