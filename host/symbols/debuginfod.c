#include "host/symbols/debuginfod.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/base/library.h"

/* The library's interface is stated here, so that phost builds without elfutils' headers. An id
 * whose size is 0 is hexadecimal text. */
typedef int find_by_id_fn(struct debuginfod_client *client, const char *id, int size, char **path);
typedef int progress_fn(struct debuginfod_client *client, long done, long total);

static struct {
    struct debuginfod_client *(*begin)(void);
    void (*end)(struct debuginfod_client *client);
    find_by_id_fn *find_executable, *find_debuginfo;
    int (*find_source)(struct debuginfod_client *client, const char *id, int size,
                       const char *source, char **path);
    void (*set_progressfn)(struct debuginfod_client *client, progress_fn *progress);
    void (*set_user_data)(struct debuginfod_client *client, void *data);
    void *(*get_user_data)(struct debuginfod_client *client);
    const char *(*get_url)(struct debuginfod_client *client);
} library;

static const struct library_function functions[] = {
    {"debuginfod_begin", &library.begin},
    {"debuginfod_end", &library.end},
    {"debuginfod_find_executable", &library.find_executable},
    {"debuginfod_find_debuginfo", &library.find_debuginfo},
    {"debuginfod_find_source", &library.find_source},
    {"debuginfod_set_progressfn", &library.set_progressfn},
    {"debuginfod_set_user_data", &library.set_user_data},
    {"debuginfod_get_user_data", &library.get_user_data},
    {"debuginfod_get_url", &library.get_url},
    {0},
};

bool debuginfod_is_on(const struct debuginfod *debuginfod)
{
    const char *urls = getenv("DEBUGINFOD_URLS");

    return !debuginfod->is_off && urls && urls[strspn(urls, " ")];
}

/* The library also reports its progress in cleaning its cache, but has no URL then. */
static int announce_download(struct debuginfod_client *client, long done, long total)
{
    struct debuginfod *debuginfod = library.get_user_data(client);

    if (debuginfod->label && done && total > 0 && library.get_url(client)) {
        notice_unlogged("downloading %s from debuginfod (%ld KiB)", debuginfod->label,
                        (total + 1023) / 1024);
        debuginfod->label = NULL;
    }
    return 0;
}

static bool begin(struct debuginfod *debuginfod)
{
    struct error error = {"libdebuginfod failed to start"};

    if (!library_load("libdebuginfod.so.1", functions, &error) ||
        !(debuginfod->client = library.begin())) {
        notice("DEBUGINFOD_URLS is not used: %s", error.text);
        debuginfod->is_off = true;
        return false;
    }
    library.set_user_data(debuginfod->client, debuginfod);
    library.set_progressfn(debuginfod->client, announce_download);
    return true;
}

/* After a timeout, every further file would cost as long a wait. */
static void report_failure(struct debuginfod *debuginfod, const char *label, int cause)
{
    if (cause == ENOENT || cause == debuginfod->last_failure)
        return;
    debuginfod->last_failure = cause;
    debuginfod->is_off = cause == ETIME;
    notice("debuginfod did not give %s: %s; check DEBUGINFOD_URLS, or unset it", label,
           cause == ETIME ? "it took too long, so nothing more is asked" : strerror(cause));
}

char *debuginfod_find(struct debuginfod *debuginfod, const struct debuginfod_request *request)
{
    char *path = NULL;
    int fd;

    if (!debuginfod_is_on(debuginfod) || (!debuginfod->client && !begin(debuginfod)))
        return NULL;
    debuginfod->label = request->label;
    if (request->file == DEBUGINFOD_SOURCE)
        fd = library.find_source(debuginfod->client, request->build_id, 0, request->source, &path);
    else if (request->file == DEBUGINFOD_EXECUTABLE)
        fd = library.find_executable(debuginfod->client, request->build_id, 0, &path);
    else
        fd = library.find_debuginfo(debuginfod->client, request->build_id, 0, &path);
    if (fd < 0) {
        report_failure(debuginfod, request->label, -fd);
        return NULL;
    }
    close(fd);
    return path;
}

void debuginfod_deinit(struct debuginfod *debuginfod)
{
    if (debuginfod->client)
        library.end(debuginfod->client);
}

void debuginfod_shorten_timeouts(void)
{
    setenv("DEBUGINFOD_TIMEOUT", "3", 0);
    setenv("DEBUGINFOD_MAXTIME", "10", 0);
}
