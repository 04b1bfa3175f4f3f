/* Prints what the C library makes of many inputs, for each function of toolchains/small_libc/. */
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define SHOW(...)                                                \
    do {                                                         \
        dprintf(1, " %d", dprintf(1, __VA_ARGS__));              \
        for (size_t size = 0; size < 30; size += 1 + size / 2) { \
            char text[32] = "untouched";                         \
            int total = snprintf(text, size, __VA_ARGS__);       \
            dprintf(1, " %d<%s>", total, text);                  \
        }                                                        \
        dprintf(1, "\n");                                        \
    } while (0)
#define COUNT(array) (sizeof(array) / sizeof *(array))

static void show_formats(void)
{
    static const long long numbers[] = {0,       1,         -1,      9,         10,       -42,
                                        INT_MAX, 1LL << 32, INT_MIN, LLONG_MAX, LLONG_MIN};
    static char long_text[3000];

    for (const long long *at = numbers; at < numbers + COUNT(numbers); at++) {
        SHOW("%d %u %x|", (int)*at, (unsigned)*at, (unsigned)*at);
        SHOW("%ld %lu %lx %zu|", (long)*at, (long)*at, (long)*at, (size_t)*at);
        SHOW("%c%lld %llu %llx%%", 'a', *at, *at, *at);
        SHOW("%5d|%-5d|%05d|%03llu|", (int)*at, (int)*at, (int)*at, *at);
    }
    for (int count = -6; count <= 6; count++)
        SHOW("%*s|%-*s|%.*s|%0*u|", count, "abc", count, "abc", count, "abcd", count, 12);
    memset(long_text, 'x', sizeof long_text - 1);
    SHOW("%s|%.15s|%18s|%-4s|%.0s|", long_text, long_text, "", "longer", "none");
    errno = ENOENT;
    SHOW("%m.");
    SHOW("%d", dprintf(-1, "lost"));
}

static int compare_letters(const void *one, const void *other)
{
    return memcmp(one, other, 3);
}

int main(void)
{
    static const char *const texts[] = {"",
                                        "0",
                                        "7",
                                        "089",
                                        "0x1F",
                                        "0x",
                                        "0xg",
                                        "12ab",
                                        "aab",
                                        "4294967296",
                                        "ab",
                                        "\377z",
                                        "99999999999999999999"};
    char words[] = "zz ab aa zz mm aa ", *end;
    struct rlimit limit = {50, 60};
    wchar_t wide[4];

    show_formats();
    for (const char *const *text = texts; text < texts + COUNT(texts); text++) {
        for (int base = 0; base <= 16; base += base ? 6 : 10) {
            errno = 0;

            unsigned long value = strtoul(*text, &end, base);

            dprintf(1, "%lu %d %d ", value, (int)(end - *text), errno == ERANGE);
            dprintf(1, "%llu\n", strtoull(*text, NULL, base));
        }
        for (unsigned i = 0; i < COUNT(texts); i++)
            dprintf(1, "%s,", strstr(*text, texts[i]) ? "found" : "");
        dprintf(1, "%s %zu %zu\n", strstr(*text, "b") ?: "", mbstowcs(NULL, *text, 0),
                mbstowcs(wide, *text, COUNT(wide)));
    }
    for (size_t count = 0; count <= 6; count++) {
        qsort(words, count, 3, compare_letters);
        dprintf(1, "%s\n", words);
    }
    dprintf(1, "%d ", setrlimit(RLIMIT_NOFILE, &limit));
    getrlimit(RLIMIT_NOFILE, &limit);
    dprintf(1, "%llu %llu\n", limit.rlim_cur, limit.rlim_max);
    return 0;
}
