/* Files from the debuginfod servers that DEBUGINFOD_URLS names. Without that variable nothing is
 * asked, and the library isn't even loaded. A zeroed struct debuginfod is ready for use. */
#pragma once

#include <stdbool.h>

enum debuginfod_file { DEBUGINFOD_EXECUTABLE, DEBUGINFOD_DEBUG_INFO, DEBUGINFOD_SOURCE };

struct debuginfod {
    struct debuginfod_client *client;
    bool is_off;       /* Set it to ask nothing. A server that times out sets it too. */
    int last_failure;  /* The errno that was last reported. */
    const char *label; /* Of the current request, until its download has been announced. */
};

struct debuginfod_request {
    enum debuginfod_file file;
    const char *build_id; /* In hexadecimal. */
    const char *source;   /* Its path in the debug information. */
    const char *label;    /* What to call it in a message. */
};

bool debuginfod_is_on(const struct debuginfod *debuginfod);
/* The file's path in the library's cache, which the caller frees; NULL if no server has it. */
char *debuginfod_find(struct debuginfod *debuginfod, const struct debuginfod_request *request);
void debuginfod_deinit(struct debuginfod *debuginfod);

/* For a process that must keep up with a link. The user's own limits go first. */
void debuginfod_shorten_timeouts(void);
