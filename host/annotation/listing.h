/* Reads what `objdump -d` printed: GNU's or LLVM's, of any age. The text is untrusted. */
#pragma once

#include "host/annotation/annotation.h"

struct listing_options {
    const struct cpu *cpu;
    uint64_t start, stop; /* Instructions outside of these are dropped. */
    const char *name;     /* The function's. */
    /* May be NULL. Appends a better name for an address than objdump's `label`, or nothing if it
     * should have none. Returns false to leave objdump's. */
    bool (*rename)(void *context, uint64_t address, const char *label, struct buffer *name);
    void *context;
};

/* Appends the instructions to `annotation->lines`, in rising order of address. */
void listing_parse(struct annotation *annotation, const char *text, size_t size,
                   const struct listing_options *options);

/* A copy that is fit to print, with tabs expanded and no white space at its end. */
char *listing_clean(struct arena *arena, const char *text, size_t size);
/* Whether the output is that of LLVM's objdump, and not GNU's. */
bool listing_is_llvms(const char *text, size_t size);
