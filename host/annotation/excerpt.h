/* A small ELF file that holds one function, for code that objdump can't list from the real file:
 * that has no section headers, or doesn't say which instruction set its code is in. */
#pragma once

#include "host/base/buffer.h"
#include "host/symbols/object.h"

/* False if the object's file doesn't hold the function's bytes. */
bool excerpt_build(struct buffer *elf, const struct symbol *symbol);
