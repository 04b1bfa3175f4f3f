#include "host/input/fetch.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/input/input.h"

struct fetcher {
    const struct resolver_options *symbols;
    fetch_fn *fetch;
    void *context;
    struct table tried; /* By path and identity. */
    VEC(bool) stack_seen;
    VEC(struct object *) missing;
};

static void note_objects(void *context, const struct resolved_sample *sample)
{
    struct fetcher *fetcher = context;
    const struct stack *stack = sample->stack;

    if (stack->id >= fetcher->stack_seen.count)
        vec_resize(&fetcher->stack_seen, stack->id + 1);
    for (unsigned i = 0; !fetcher->stack_seen.items[stack->id] && i < stack->depth; i++) {
        struct object *object = stack->frames[i]->object;

        if (!object || object->kind != OBJECT_FILE || *object->path != '/' || object_image(object))
            continue;

        uint64_t key = hash_mix(hash_bytes(object->path, strlen(object->path)),
                                hash_bytes(object->identity.build_id.bytes, BUILD_ID_MAX) +
                                    object->identity.fingerprint);

        if (!table_put(&fetcher->tried, key, fetcher))
            vec_push(&fetcher->missing, object);
    }
    fetcher->stack_seen.items[stack->id] = true;
}

static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

static bool is_the_build(const char *path, const struct file_identity *recorded,
                         struct error *error)
{
    struct image *image = image_open(path, error);
    struct arena arena = {0};
    bool same = image && !identity_mismatch(recorded, image, &arena);

    arena_deinit(&arena);
    image_destroy(image);
    return same || error_set(error, "the board's file is no longer the build that ran");
}

static bool fetch_into_cache(const struct fetcher *fetcher, const struct object *object,
                             struct error *error)
{
    if (object->identity.is_gone)
        return error_set(error, "it was replaced, or out of reach when the agent looked");
    if (!identity_is_known(&object->identity))
        return error_set(error, "the agent could not read it as an ELF file");

    char *path = resolver_cache_path(fetcher->symbols, object);
    char *temporary = memory_printf("%s.XXXXXX", path);

    make_parents(path);

    int fd = mkostemp(temporary, O_CLOEXEC);
    bool ok = (fd >= 0 || error_set(error, "%s: %m", path)) &&
              fetcher->fetch(fetcher->context, object, fd, error) &&
              is_the_build(temporary, &object->identity, error) &&
              (rename(temporary, path) == 0 || error_set(error, "%s: %m", path));

    if (ok)
        notice("fetched %s (%lld KiB)", object->path,
               (long long)(lseek(fd, 0, SEEK_END) + 1023) >> 10);
    else if (fd >= 0)
        unlink(temporary);
    if (fd >= 0)
        close(fd);
    free(temporary);
    free(path);
    return ok;
}

/* True if the cache grew, so that stacks may now reach further files. */
static bool fetch_round(struct fetcher *fetcher, const char *recording)
{
    struct pipeline_options options = {.symbols = *fetcher->symbols};
    struct error error;
    struct input *input = input_open(recording, &options, &error);
    bool grew = false;

    fetcher->stack_seen.count = fetcher->missing.count = 0;
    if (!input ||
        !input_run(input, &(struct pipeline_sink){.sample = note_objects, .context = fetcher},
                   &error))
        notice("can't tell which files to fetch: %s", error.text);
    vec_each(object, &fetcher->missing) {
        if (fetch_into_cache(fetcher, *object, &error))
            grew = true;
        else
            notice("%s was not fetched: %s", (*object)->path, error.text);
    }
    if (input)
        input_close(input);
    return grew;
}

void fetch_missing_files(const char *recording, const struct resolver_options *symbols,
                         fetch_fn *fetch, void *context)
{
    struct fetcher fetcher = {.symbols = symbols, .fetch = fetch, .context = context};

    while (fetch_round(&fetcher, recording))
        ;
    table_deinit(&fetcher.tried);
    vec_deinit(&fetcher.stack_seen);
    vec_deinit(&fetcher.missing);
}
