#include "target/commands/source_table.h"

#include <stddef.h>

#include "target/sources/heap/heap_source.h"
#include "target/sources/perf/perf_source.h"
#include "target/sources/ptrace/ptrace_source.h"

/* They are opened in this order. The linker drops the code of a source that has no row. */
const struct source *const source_table[] = {
    &heap_source,
    &perf_source,
    &ptrace_source,
    NULL,
};

_Static_assert(sizeof source_table / sizeof(const void *) <= SOURCES_MAX + 1, "too many sources");
