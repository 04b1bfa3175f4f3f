/* For the unwinder's fuzz targets. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Maps an ELF image, and unwinds from all over its code. The stack is full of its addresses. */
void walk_image(const uint8_t *bytes, size_t size);
