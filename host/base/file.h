/* Mapping input files, and writing output files with every error reported. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "host/base/error.h"

struct mapped_file {
    const uint8_t *bytes; /* Not NULL, even for an empty file. */
    size_t size;
};

/* Only regular files. `name` is for messages. The descriptor stays the caller's. */
bool file_map_fd(struct mapped_file *file, int fd, const char *name, struct error *error);
bool file_map(struct mapped_file *file, const char *path, struct error *error);
/* Takes its pages out of resident memory. They stay readable. */
void file_release_pages(const struct mapped_file *file);
void file_unmap(struct mapped_file *file);

/* A file in $TMPDIR that has no name, or -1. */
int file_temporary(struct error *error);
/* Writes it all. On failure errno says why. */
bool file_write(int fd, const void *bytes, size_t size);

/* "-" is standard output. */
FILE *output_open(const char *path, struct error *error);
/* A file that only its owner may read. */
FILE *output_open_private(const char *path, struct error *error);
/* Reports any write that failed since the file was opened. Standard output is only flushed. */
bool output_close(FILE *file, const char *path, struct error *error);
