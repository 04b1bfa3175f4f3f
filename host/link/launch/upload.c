#include "host/link/launch/upload.h"

#include "host/base/file.h"
#include "host/base/gzip.h"
#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/link/launch/agents.h"
#include "host/link/launch/upload_library.h"

#define USUAL_FOLDERS "\"$TMPDIR\" /tmp /var/tmp /dev/shm /run /data/local/tmp"

enum { AGENT_SIZE_MAX = 16 << 20 };

struct upload {
    struct loader *loader;
    const char *board; /* For messages. */
    char machine[32];
    const char *cpu; /* Or NULL. */
    bool base64, gunzip, nan2008;
    char *path;
    struct buffer agent;
};

static bool query_board(struct upload *upload, struct error *error)
{
    const char *answer = loader_ask(upload->loader, "_facts", error);
    char order[8], vfp[8], base64[8], gunzip[8], nan2008[8];

    if (!answer)
        return false;
    if (sscanf(answer, "%31s %7s %7s %7s %7s %7s", upload->machine, order, vfp, base64, gunzip,
               nan2008) != 6)
        return error_set(error, "%s: 'uname -m' names no CPU there; is uname missing?",
                         upload->board);
    upload->cpu = agents_cpu(upload->machine, *order == 'b', *vfp == 'y');
    upload->base64 = *base64 == 'y';
    upload->gunzip = *gunzip == 'y';
    upload->nan2008 = *nan2008 == 'y';
    return true;
}

static bool read_agent(struct upload *upload, struct error *error)
{
    struct mapped_file file;

    if (!file_map(&file, upload->path, error))
        return false;

    bool ok = file.size >= 4 && file.size <= AGENT_SIZE_MAX && !memcmp(file.bytes, "\177ELF", 4);

    if (ok)
        buffer_add(&upload->agent, file.bytes, file.size);
    file_unmap(&file);
    return ok || error_set(error, "%s: not an agent, which is an ELF file of at most 16 MiB",
                           upload->path);
}

static bool open_agent(struct upload *upload, const char *given, struct error *error)
{
    if (!given && !upload->cpu)
        return error_set(error,
                         "%s: there is no agent for the CPU '%s' in its byte order; build "
                         "one with 'make ptarget CROSS_COMPILE=...', and name it with --agent",
                         upload->board, upload->machine);
    upload->path = given ? memory_strdup(given) : agents_find(upload->cpu, error);
    if (!upload->path || !read_agent(upload, error))
        return false;
    upload->nan2008 &= !given;
    if (upload->nan2008)
        agents_mark_nan2008((uint8_t *)upload->agent.items, upload->agent.count);
    return true;
}

static bool send_agent(const struct upload *upload, const char *folder, struct error *error)
{
    struct buffer bytes = {0};

    if (upload->gunzip)
        gzip_add(&bytes, upload->agent.items, upload->agent.count, GZIP_BEST);
    else
        buffer_add(&bytes, upload->agent.items, upload->agent.count);
    notice("sending %s (%zu KiB) to the board's %s", upload->path, (bytes.count + 1023) / 1024,
           folder);

    bool sent = loader_send_file(upload->loader, &bytes, upload->base64, error);
    const char *answer =
        sent ? loader_ask(upload->loader, upload->gunzip ? "_unpack gunzip" : "_unpack cat", error)
             : NULL;

    vec_deinit(&bytes);
    if (!answer || strcmp(answer, "status 0") == 0)
        return answer;
    if (strcmp(answer, "damaged") == 0)
        return error_set(error,
                         "%s: the agent's copy there has the wrong checksum; make room, or "
                         "name another folder with --remote-dir",
                         upload->board);
    return error_set(error,
                     "%s: %s does not run on this %s board (%s); build one with the board's "
                     "SDK, and name it with --agent",
                     upload->board, upload->path, upload->machine, answer);
}

void upload_add_folders(struct buffer *command, const char *folder)
{
    if (folder)
        text_add_shell_word(command, folder);
    else
        buffer_add_text(command, USUAL_FOLDERS);
}

/* The packed and the unpacked agent are there together for a moment. */
static bool install_agent(const struct upload *upload, const char *folder, struct error *error)
{
    struct buffer command = {0};
    char sum[MD5_TEXT_SIZE];

    loader_md5(sum, upload->agent.items, upload->agent.count);
    buffer_printf(&command, "_place %s %zu ", sum, 2 * upload->agent.count);
    upload_add_folders(&command, folder);

    const char *answer = loader_run(upload->loader, buffer_text(&command), error);

    vec_deinit(&command);
    if (!answer || strncmp(answer, "found ", 6) == 0)
        return answer;
    if (strncmp(answer, "room ", 5) == 0)
        return send_agent(upload, answer + 5, error);
    return error_set(error,
                     "%s: the board has no writable, executable folder with %zu KiB free "
                     "(tried %s); mount a tmpfs there, or name a folder with --remote-dir",
                     upload->board, upload->agent.count / 512 + 1, folder ? folder : USUAL_FOLDERS);
}

bool upload_agent(struct loader *loader, const struct launch_options *options, struct error *error)
{
    struct upload upload = {.loader = loader, .board = loader->wire->name};

    if (!options->agent) {
        const char *installed =
            loader_ask(loader,
                       options->needs_library ? "_installed " VERSION " " HEAP_LIBRARY_NAME
                                              : "_installed " VERSION,
                       error);

        if (!installed || strcmp(installed, "yes") == 0)
            return installed;
    }

    bool ok = query_board(&upload, error) && open_agent(&upload, options->agent, error) &&
              install_agent(&upload, options->remote_dir, error) &&
              (!options->needs_library || upload_library(loader, upload.path, upload.base64,
                                                         upload.gunzip, upload.nan2008, error));

    vec_deinit(&upload.agent);
    free(upload.path);
    return ok;
}
