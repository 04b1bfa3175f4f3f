/* Runs the toolchain's objdump on one function, with an argument vector and never a shell. It gets
 * only options that GNU's and LLVM's share, so that nothing has to ask which of them it is. */
#pragma once

#include "host/annotation/annotation.h"

/* Fills `lines` with the instructions of `annotation->symbol`, whose object has an image, and sets
 * `bias`. */
bool objdump_list(struct annotation *annotation, const struct annotate_options *options,
                  struct error *error);
