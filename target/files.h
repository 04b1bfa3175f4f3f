/* The files and folders of /proc and /sys, read without stdio or the heap. Paths are formats. */
#pragma once

#include <stdint.h>

#include "target/say.h"

enum { PATH_SIZE = 1024, READER_SIZE = 2048 };

/* Gives either the lines of a file or the names in a folder. A zeroed one is closed. */
struct reader {
    bool is_open;
    int fd;
    size_t at, end;
    _Alignas(8) char buffer[READER_SIZE + 1];
};

/* Returns a descriptor, or -1. */
int file_open(const char *path, ...) SAY_FORMAT(1);
/* Returns how many bytes there were. `fd` points to the descriptor, as a fingerprint_read_fn's. */
size_t file_read_at(void *fd, void *out, size_t size, uint64_t offset);
/* A file's first line, or NULL if it can't be read. It is valid until the next call. */
const char *file_line(const char *path, ...) SAY_FORMAT(1);

/* Closes what `reader` had open. One that failed to open reads as empty. */
bool reader_open(struct reader *reader, const char *path, ...) SAY_FORMAT(2);
/* These return NULL at the end, and close the reader there. Lines that don't fit the buffer are
 * skipped, and so are names that start with a dot. */
char *reader_line(struct reader *reader);
const char *reader_name(struct reader *reader);
/* The next name that is a number, or 0. */
int reader_task(struct reader *reader);
void reader_close(struct reader *reader);

/* The number at `*text` (0 if there is none), which then moves past it and one separator. */
uint64_t text_take_number(char **text, unsigned base);
/* The word at `*text`, terminated in place; `*text` moves past the blanks after it. */
char *text_take_word(char **text);
/* A decimal number, perhaps negative; `fallback` if `text` is NULL or none. */
int text_number(const char *text, int fallback);
