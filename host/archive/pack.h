#pragma once

#include "host/archive/contents.h"

/* Writes the members to `fd` as a tar.gz, and sets `*size` to its size. `name` is for messages. */
bool archive_pack(const struct archive_contents *contents, int fd, const char *name, uint64_t *size,
                  struct error *error);
