/* Finds the files that ran on the board. It owns every object and symbol, which stay valid and in
 * place until it is destroyed. Files are opened when an object is first asked about an address. */
#pragma once

#include "host/symbols/object.h"
#include "shared/kernel_symbol.h"
#include "shared/options.h"

struct resolver_options {
    struct option_list symfs; /* None means "/". */
    const char *vmlinux, *kallsyms;
    const char *buildid_dir; /* The cache that --fetch fills; NULL means the default. */
    bool demangle;
    bool verbose; /* Lists the paths tried, on standard error. */
};

/* The path to give for the vDSO of a 32-bit process on a 64-bit kernel. It is shown as "[vdso]". */
#define VDSO32_PATH "[vdso32]"

struct resolver;

/* Fails if an option names something that is missing or unusable. */
struct resolver *resolver_create(const struct resolver_options *options, struct error *error);
void resolver_destroy(struct resolver *resolver);

/* The one object for a mapping record's path and build-id, which may be NULL. `pid` matters only
 * for anonymous memory, whose names come from perf-PID.map. */
struct object *resolver_object(struct resolver *resolver, const char *path,
                               const struct build_id *build_id, bool kernel, int32_t pid);

/* What the recording itself holds. These may come at any time, as they do in a live view. */
/* Files for another CPU are then refused, even where no build-id was recorded. */
void resolver_set_cpu(struct resolver *resolver, enum cpu_kind cpu, bool big_endian);
void resolver_set_kernel(struct resolver *resolver, const char *release, const char *anchor_name,
                         uint64_t anchor_address);
void resolver_add_kernel_symbol(struct resolver *resolver, const struct kernel_symbol *symbol);
void resolver_set_vdso(struct resolver *resolver, const void *bytes, size_t size);

/* For options that need source lines: fails in a build without libdw, and says so. */
bool resolver_require_source(const char *option, struct error *error);

/* Where the cache holds, or would hold, a build: DIR/.build-id/xx/rest. The caller frees it. */
char *resolver_cache_path(const struct resolver_options *options, const struct build_id *build_id);
