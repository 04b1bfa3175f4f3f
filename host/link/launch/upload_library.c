#include "host/link/launch/upload_library.h"

#include "host/base/file.h"
#include "host/base/gzip.h"
#include "host/base/memory.h"
#include "host/link/launch/agents.h"

enum { LIBRARY_SIZE_MAX = 1 << 20 };

static bool read_library(const char *path, struct buffer *bytes, struct error *error)
{
    struct mapped_file file;

    if (!file_map(&file, path, error))
        return error_prefix(error, "--heap needs the library that is built beside each agent");
    if (file.size <= LIBRARY_SIZE_MAX)
        buffer_add(bytes, file.bytes, file.size);
    file_unmap(&file);
    return bytes->count || error_set(error, "%s: it is empty, or has more than 1 MiB", path);
}

/* Returns the board's answer to whether it has the library, or NULL. */
static const char *ask(struct loader *loader, const struct buffer *bytes, const char *filter,
                       struct error *error)
{
    char sum[MD5_TEXT_SIZE];

    loader_md5(sum, bytes->items, bytes->count);

    /* The board's `read` would drop a blank at the end, and then find the checksum wrong. */
    char *command = memory_printf("_library " HEAP_LIBRARY_NAME " %s '%s'", sum, filter);
    const char *answer = loader_ask(loader, command, error);

    free(command);
    return answer;
}

static bool send_library(struct loader *loader, const struct buffer *bytes, bool base64,
                         bool gunzip, struct error *error)
{
    struct buffer packed = {0};

    if (gunzip)
        gzip_add(&packed, bytes->items, bytes->count, GZIP_BEST);

    const char *answer = loader_send_file(loader, gunzip ? &packed : bytes, base64, error)
                             ? ask(loader, bytes, gunzip ? "gunzip" : "cat", error)
                             : NULL;

    vec_deinit(&packed);
    if (!answer || strcmp(answer, "yes") == 0)
        return answer;
    return error_set(error,
                     "%s: the copy of " HEAP_LIBRARY_NAME " there has the wrong checksum; make "
                     "room, or name another folder with --remote-dir",
                     loader->wire->name);
}

bool upload_library(struct loader *loader, const char *agent_path, bool base64, bool gunzip,
                    bool nan2008, struct error *error)
{
    int folder_length = (int)(basename(agent_path) - agent_path);
    char *path = memory_printf("%.*s" HEAP_LIBRARY_NAME, folder_length, agent_path);
    struct buffer bytes = {0};
    bool ok = read_library(path, &bytes, error);

    if (nan2008)
        agents_mark_nan2008((uint8_t *)bytes.items, bytes.count);

    const char *answer = ok ? ask(loader, &bytes, "", error) : NULL;

    ok = answer;
    if (answer && strcmp(answer, "yes") != 0) {
        notice("sending %s too", path);
        ok = send_library(loader, &bytes, base64, gunzip, error);
    }
    vec_deinit(&bytes);
    free(path);
    return ok;
}
