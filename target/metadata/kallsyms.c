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
