/* A line that shows how far a long load has come. The screen isn't taken over yet, so that the
 * load's notices stay readable and Ctrl-C simply ends it. */
#include <stdio.h>
#include <unistd.h>

#include "host/base/text.h"
#include "host/view/tui/browser.h"
#include "shared/link/channel.h"

enum { QUIET_MS = 300, REDRAW_MS = 100, BAR_WIDTH = 30 };

#define CLEAR_LINE "\r\033[K"

struct progress {
    char name[32];
    uint64_t next_ms;
    bool shown;
};

static void show_progress(void *context, uint64_t done, uint64_t total)
{
    struct progress *progress = context;
    uint64_t now = clock_ms();

    if (now < progress->next_ms)
        return;
    progress->next_ms = now + REDRAW_MS;
    progress->shown = true;
    printf(CLEAR_LINE "Loading %s ", progress->name);
    if (total && done <= total) {
        int filled = (int)(done * BAR_WIDTH / total);

        printf("[%-*.*s] %d%%", BAR_WIDTH, filled, "##############################",
               (int)(done * 100 / total));
    } else {
        printf("%.1f MB", (double)done / 1e6);
    }
    putchar('\r');
    fflush(stdout);
}

bool browser_load(struct input *input, struct profile *profile, struct error *error)
{
    struct progress progress = {.next_ms = clock_ms() + QUIET_MS};

    snprintf(progress.name, sizeof progress.name, "%s", basename(input->name));
    text_clean(progress.name);
    input->progress = show_progress;
    input->progress_context = &progress;

    bool ok = input_load_profile(input, profile, error);

    input->progress = NULL;
    if (progress.shown) {
        fputs(CLEAR_LINE, stdout);
        fflush(stdout);
    }
    return ok;
}
