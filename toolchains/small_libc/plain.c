/* The plainest versions of functions that the agent, or musl's resolver in it, calls seldom and on
 * short input. musl's own are made for any size, for threads and for locales. */
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

char *strstr(const char *text, const char *part)
{
    size_t length = strlen(part);

    for (; strncmp(text, part, length) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

static unsigned digit_value(char digit)
{
    unsigned letter = (unsigned)(digit | 0x20) - 'a';

    if (digit >= '0' && digit <= '9')
        return (unsigned)digit - '0';
    return letter < 26 ? letter + 10 : UINT_MAX;
}

/* Without blanks or a sign before the number. */
unsigned long long strtoull(const char *text, char **end, int base)
{
    unsigned long long value = 0;

    if ((base == 0 || base == 16) && text[0] == '0' && (text[1] | 0x20) == 'x' &&
        digit_value(text[2]) < 16) {
        text += 2;
        base = 16;
    } else if (base == 0) {
        base = text[0] == '0' ? 8 : 10;
    }
    for (unsigned digit; (digit = digit_value(*text)) < (unsigned)base; text++) {
        if (value > (ULLONG_MAX - digit) / (unsigned)base) {
            errno = ERANGE;
            value = ULLONG_MAX;
        } else {
            value = value * (unsigned)base + digit;
        }
    }
    if (end)
        *end = (char *)text;
    return value;
}

unsigned long strtoul(const char *text, char **end, int base)
{
    unsigned long long value = strtoull(text, end, base);

    if (value <= ULONG_MAX)
        return (unsigned long)value;
    errno = ERANGE;
    return ULONG_MAX;
}

/* By insertion. The resolver sorts a host's few addresses. */
void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    char *first = items;

    for (char *next = first + size; next < first + count * size; next += size) {
        for (char *at = next; at > first && compare(at - size, at) > 0; at -= size) {
            for (char *byte = at; byte < at + size; byte++) {
                char kept = *byte;

                *byte = *(byte - size);
                *(byte - size) = kept;
            }
        }
    }
}

/* The agent stays in the C locale, where each byte is a character. */
size_t mbstowcs(wchar_t *wide, const char *text, size_t room)
{
    size_t length = strlen(text);

    for (size_t i = 0; wide && i <= length && i < room; i++)
        wide[i] = (unsigned char)text[i];
    return wide && room < length ? room : length;
}

/* musl's falls back on signalling every thread, for kernels before 2.6.36. */
int setrlimit(int resource, const struct rlimit *limit)
{
    return prlimit(0, resource, limit, NULL);
}

/* musl's falls back on a call that clips the limits to 32 bits, for the same kernels. */
int getrlimit(int resource, struct rlimit *limit)
{
    return prlimit(0, resource, NULL, limit);
}

/* musl's goes by way of /proc for a descriptor of O_PATH, and the agent passes none. */
int fchmod(int fd, mode_t mode)
{
    return (int)syscall(SYS_fchmod, fd, mode);
}

/* The agent has no threads, and so no locks to take. */
pid_t fork(void)
{
    return _Fork();
}

/* musl's also converts the requests that hold times, of which the agent makes none. */
int ioctl(int fd, int request, ...)
{
    va_list arguments;
    void *argument;

    va_start(arguments, request);
    argument = va_arg(arguments, void *);
    va_end(arguments);
    return (int)syscall(SYS_ioctl, fd, request, argument);
}
