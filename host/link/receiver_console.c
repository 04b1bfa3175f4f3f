/* What the receiver shows on standard error while it runs. */
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "host/base/text.h"
#include "host/link/receiver_state.h"

enum { PROGRESS_MS = 200, PROGRESS_COLUMNS = 79 };

static bool progress_shown, line_open;
static uint64_t shown_at;

void receiver_progress(const char *format, ...)
{
    char text[PROGRESS_COLUMNS + 1];
    va_list arguments;

    if (line_open || clock_ms() < shown_at + PROGRESS_MS)
        return;
    shown_at = clock_ms();
    if (!isatty(STDERR_FILENO))
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\r%s\033[K", text_clean(text));
    progress_shown = true;
}

void receiver_clear_progress(void)
{
    fputs(progress_shown ? "\r\033[K" : line_open ? "\n" : "", stderr);
    progress_shown = line_open = false;
}

void receiver_show_text(const char *bytes, size_t size)
{
    struct buffer out = {0};
    size_t clean = 0;

    if (progress_shown)
        receiver_clear_progress();
    for (size_t i = 0; i < size; i++) {
        bool is_layout = bytes[i] == '\n' || bytes[i] == '\t';

        if (is_layout)
            text_clean(buffer_text(&out) + clean);
        if (bytes[i] && bytes[i] != '\r')
            buffer_add(&out, bytes + i, 1);
        if (is_layout)
            clean = out.count;
    }
    text_clean(buffer_text(&out) + clean);
    fputs(out.items, stderr);
    if (out.count)
        line_open = out.items[out.count - 1] != '\n';
    vec_deinit(&out);
}
