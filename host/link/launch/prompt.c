#include "host/link/launch/prompt.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "host/base/memory.h"

#define KERNEL_MESSAGE "\\[*[0-9].[0-9][0-9][0-9][0-9][0-9][0-9]]*"

static bool matches(const char *pattern, const char *line)
{
    return fnmatch(pattern, line, FNM_CASEFOLD) == 0;
}

/* Without NULs, line ends, trailing blanks and the sequences that colour a prompt. */
static void add_plain(struct buffer *out, const char *at, const char *end)
{
    for (; at < end; at++) {
        if (*at == '\033' && at + 1 < end && at[1] == '[')
            for (at += 2; at < end - 1 && *at < '@';)
                at++;
        else if ((unsigned char)*at >= ' ')
            vec_push(out, *at);
    }
    while (out->count && *vec_last(out) == ' ')
        out->count--;
}

static enum prompt prompt_of_line(const char *line)
{
    if (matches("*password:", line) || matches("*password for *:", line))
        return PROMPT_PASSWORD;
    if ((matches("*login:", line) && !matches("last *", line)) || matches("*username:", line) ||
        matches("*login as:", line))
        return PROMPT_NAME;
    if (matches("*[#$%>]", line))
        return PROMPT_SHELL;
    return *line ? PROMPT_OTHER : PROMPT_NONE;
}

/* Returns whether the line had one. */
static bool cut_kernel_message(char *line)
{
    for (char *at = strrchr(line, '['); at; at = memrchr(line, '[', (size_t)(at - line))) {
        if (matches(KERNEL_MESSAGE, at)) {
            while (at > line && at[-1] == ' ')
                at--;
            *at = '\0';
            return true;
        }
    }
    return false;
}

enum prompt prompt_at_end(const struct buffer *text)
{
    enum prompt prompt = PROMPT_NONE;
    struct buffer line = {0};
    bool goes_on = true;

    for (size_t end = text->count; goes_on && end;) {
        const char *before = memrchr(text->items, '\n', end);
        size_t start = before ? (size_t)(before - text->items) + 1 : 0;

        line.count = 0;
        add_plain(&line, text->items + start, text->items + end);
        if (cut_kernel_message(buffer_text(&line)) || end == text->count)
            prompt = prompt_of_line(line.items);
        else
            goes_on = false;
        goes_on &= prompt == PROMPT_NONE;
        end = start ? start - 1 : 0;
    }
    vec_deinit(&line);
    return prompt;
}

const char *prompt_last_line(struct buffer *text)
{
    while (text->count && strchr(" \r\n", *vec_last(text)))
        text->count--;

    const char *start = buffer_text(text), *end = memrchr(start, '\n', text->count);

    return end ? end + 1 : start;
}
