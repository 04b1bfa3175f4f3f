#include "target/metadata/kallsyms.h"

#include <string.h>

/* Only x86's per-CPU variables come before the anchor. */
enum { ANCHOR_LINES_MAX = 4096 };

bool kallsyms_next(struct reader *reader, struct kallsyms_line *line)
{
    for (char *text; (text = reader_line(reader));) {
        line->address = text_take_number(&text, 16);
        line->type = *text_take_word(&text);
        line->name = text_take_word(&text);
        if (*text == '[')
            *strchrnul(++text, ']') = '\0';
        line->module = text;
        if (line->name[0] && line->name[0] != '$' && strncmp(line->name, ".L", 2) != 0 &&
            (line->type | 0x20) != 'a')
            return true;
    }
    return false;
}

/* Whether kallsyms_next() would give a function for a line. `digits` is the length of its address.
 */
static bool is_plain_function(const char *line, const char *end, size_t digits)
{
    const char *name = line + digits + strlen(" t ");

    return name < end && (line[digits + 1] | 0x20) == 't' && *name != '$' && *name != '.';
}

/* Addresses have a fixed number of digits, and so can be compared as text. */
unsigned kallsyms_skip_below(struct reader *reader, uint64_t address)
{
    const char *line = reader->buffer + reader->at, *limit = reader->buffer + reader->end;
    const char *space = memchr(line, ' ', (size_t)(limit - line)), *previous = line, *end;
    size_t digits = space ? (size_t)(space - line) : 0;
    char wanted[2 * sizeof address];
    unsigned count = 0;

    if (!digits || digits > sizeof wanted)
        return 0;
    for (size_t i = digits; i-- > 0; address >>= 4)
        wanted[i] = "0123456789abcdef"[address & 15];
    for (; (end = memchr(line, '\n', (size_t)(limit - line))) && end > line + digits &&
           end[-1] != ']' && memcmp(line, wanted, digits) <= 0;
         previous = line, line = end + 1, count++)
        if (is_plain_function(line, end, digits) && memcmp(line, previous, digits) > 0)
            reader->at = (size_t)(line - reader->buffer);
    return count;
}

bool kallsyms_is_code(const struct kallsyms_line *line)
{
    return (line->type | 0x20) == 't' || (line->type | 0x20) == 'w';
}

const char *kallsyms_find_anchor(struct kernel_anchor *anchor)
{
    struct reader reader = {0};
    struct kallsyms_line line;

    *anchor = (struct kernel_anchor){0};
    if (!reader_open(&reader, KALLSYMS_PATH))
        return "there is no " KALLSYMS_PATH "; mount /proc, and build with CONFIG_KALLSYMS=y";
    for (unsigned i = 0; i < ANCHOR_LINES_MAX && kallsyms_next(&reader, &line); i++) {
        if (strcmp(line.name, "_text") == 0 || strcmp(line.name, "_stext") == 0) {
            anchor->address = line.address;
            say_into(anchor->name, sizeof anchor->name, "%s", line.address ? line.name : "");
            break;
        }
    }
    reader_close(&reader);
    return anchor->address ? NULL
                           : KALLSYMS_PATH " hides its addresses; run as root, with the sysctl "
                                           "kernel.kptr_restrict below 2";
}
