/* The names of code that was made at run time. They come from the recording, or else from a perf
 * map or a jitdump in a root. */
#pragma once

#include "host/symbols/jit_map.h"
#include "host/symbols/resolver.h"

void resolver_add_jit_function(struct resolver *resolver, const struct jit_function *function);
/* The process has announced a jitdump. `is_timed` if samples have the clock that jitdumps use. */
void resolver_note_jitdump(struct resolver *resolver, int32_t pid, const char *path, bool is_timed);
/* For a live view, whose memory must not grow with the processes that have come and gone. They all
 * share one object, with one symbol for each name. */
void resolver_share_jit_object(struct resolver *resolver);
/* Frees the process's entries. Symbols that were made of them stay valid. */
void resolver_forget_jit_functions(struct resolver *resolver, int32_t pid);

/* In process `pid`, whose anonymous memory `object` is. NULL if the address has no name. */
struct jit_entry *object_jit_entry(struct object *object, int32_t pid, uint64_t address,
                                   struct jit_moment moment);
const struct symbol *object_jit_symbol(struct object *object, struct jit_entry *entry);
