/* Puts source lines between the instructions. phost reads the sources itself, so that this works
 * with every objdump, and where the debug information is in another file than the code. */
#pragma once

#include "host/annotation/annotation.h"

/* The path on the desk of a file that the object's debug information names, or NULL. The caller
 * frees it. */
char *source_find(struct object *object, const char *name, const struct annotate_options *options);
/* Gives each instruction its file and line, where the debug information has them. */
void source_locate(struct annotation *annotation);
/* Also sets `source_problem`. */
void source_interleave(struct annotation *annotation, const struct annotate_options *options);
