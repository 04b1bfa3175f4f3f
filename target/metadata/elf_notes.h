/* Finding the build-id in ELF files and bare notes, of either word size, in our byte order. */
#pragma once

#include <stddef.h>

#include "shared/build_id.h"

/* Each leaves `id` empty if there is none. */
void elf_notes_parse(const void *notes, size_t size, struct build_id *id);
/* Reads `fd`, or if that is negative, the image in memory. */
void elf_notes_of_image(int fd, const void *image, size_t image_size, struct build_id *id);
