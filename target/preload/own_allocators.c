#include "target/preload/own_allocators.h"

#include "target/preload/next_symbols.h"
#include "target/preload/process.h"

#ifdef __LP64__
#define NEW "_Znwm"
#define NEW_ARRAY "_Znam"
#else
#define NEW "_Znwj"
#define NEW_ARRAY "_Znaj"
#endif

/* Go's runtime has a heap of its own, and exports this wherever it is linked with C. */
#define GO_SYMBOL "_cgo_topofstack"

/* A C++ library's new calls malloc(). One that comes with malloc(), as jemalloc's does, needn't. */
static bool new_bypasses_malloc(void)
{
    static const char *const names[] = {"malloc", NEW, NULL};
    static struct next_symbol next[2];

    next_symbols_find(names, next);
    return next[0].object.start == next[1].object.start &&
           (next_symbols_is_imported(NEW) || next_symbols_is_imported(NEW_ARRAY));
}

void own_allocators_report(void)
{
    if (next_symbols_is_defined_ahead("malloc") || next_symbols_is_defined_ahead(GO_SYMBOL))
        process_report_uncovered(UNCOVERED_MALLOC);
    else if (new_bypasses_malloc())
        process_report_uncovered(UNCOVERED_NEW);
}
