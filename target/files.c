#include "target/files.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shared/options.h"
#include "target/kernel.h"

/* What getdents64 returns. */
struct folder_entry {
    uint64_t inode, next;
    uint16_t size;
    uint8_t type;
    char name[];
};

static int open_formatted(const char *format, va_list *arguments)
{
    char path[PATH_SIZE];

    vsnprintf(path, sizeof path, format, *arguments);
    return kernel.open_file(path);
}

int file_open(const char *path, ...)
{
    va_list arguments;
    int fd;

    va_start(arguments, path);
    fd = open_formatted(path, &arguments);
    va_end(arguments);
    return fd;
}

size_t file_read_at(void *fd, void *out, size_t size, uint64_t offset)
{
    ssize_t got = pread(*(int *)fd, out, size, (off_t)offset);

    return got < 0 ? 0 : (size_t)got;
}

const char *file_line(const char *path, ...)
{
    static char line[256];
    va_list arguments;
    ssize_t size;
    int fd;

    va_start(arguments, path);
    fd = open_formatted(path, &arguments);
    va_end(arguments);
    if (fd < 0)
        return NULL;
    size = read(fd, line, sizeof line - 1);
    close(fd);
    if (size < 0)
        return NULL;
    line[size] = '\0';
    *strchrnul(line, '\n') = '\0';
    return line;
}

bool reader_open(struct reader *reader, const char *path, ...)
{
    va_list arguments;

    reader_close(reader);
    va_start(arguments, path);
    reader->fd = open_formatted(path, &arguments);
    va_end(arguments);
    reader->is_open = reader->fd >= 0;
    return reader->is_open;
}

void reader_close(struct reader *reader)
{
    if (reader->is_open)
        close(reader->fd);
    reader->is_open = false;
    reader->at = reader->end = 0;
}

char *reader_line(struct reader *reader)
{
    bool too_long = false;

    while (reader->is_open) {
        char *line = reader->buffer + reader->at;
        size_t left = reader->end - reader->at;
        char *end = memchr(line, '\n', left);
        ssize_t size;

        if (end) {
            *end = '\0';
            reader->at += (size_t)(end - line) + 1;
            if (!too_long)
                return line;
            too_long = false;
            continue;
        }
        if (left == READER_SIZE) {
            too_long = true;
            left = 0;
        }
        memmove(reader->buffer, line, left);
        size = read(reader->fd, reader->buffer + left, READER_SIZE - left);
        if (size <= 0)
            break;
        reader->at = 0;
        reader->end = left + (size_t)size;
    }
    reader_close(reader);
    return NULL;
}

const char *reader_name(struct reader *reader)
{
    while (reader->is_open) {
        const struct folder_entry *entry;

        if (reader->at == reader->end) {
            long size = syscall(SYS_getdents64, reader->fd, reader->buffer, READER_SIZE);

            if (size <= 0)
                break;
            reader->at = 0;
            reader->end = (size_t)size;
        }
        entry = (const void *)(reader->buffer + reader->at);
        reader->at += entry->size;
        if (entry->name[0] != '.')
            return entry->name;
    }
    reader_close(reader);
    return NULL;
}

int reader_task(struct reader *reader)
{
    for (const char *name; (name = reader_name(reader));) {
        int task = text_number(name, 0);

        if (task > 0)
            return task;
    }
    return 0;
}

uint64_t text_take_number(char **text, unsigned base)
{
    uint64_t value = 0;
    char *at = *text;

    for (;; at++) {
        unsigned digit = (unsigned)(*at - '0');

        if (digit > 9)
            digit = (*at | 0x20) >= 'a' ? (unsigned)((*at | 0x20) - 'a') + 10 : base;
        if (digit >= base)
            break;
        value = value * base + digit;
    }
    *text = *at ? at + 1 : at;
    return value;
}

char *text_take_word(char **text)
{
    char *word = *text, *at = word;

    while (*at && *at != ' ' && *at != '\t')
        at++;
    while (*at == ' ' || *at == '\t')
        *at++ = '\0';
    *text = at;
    return word;
}

int text_number(const char *text, int fallback)
{
    bool negative = text && *text == '-';
    uint64_t value;

    if (!text || !options_number(text + negative, &value) || value > INT32_MAX)
        return fallback;
    return negative ? -(int)value : (int)value;
}
