/* Whether a file on the desk is the build that a recording names, and how to say so. */
#include <inttypes.h>
#include <zlib.h>

#include "host/base/text.h"
#include "host/symbols/state.h"
#include "shared/fingerprint.h"

const char *build_id_text(const struct build_id *id, bool folders, struct arena *arena)
{
    enum { SHORTEST = 8, MD5_SIZE = 16 };
    static const uint8_t zeros[BUILD_ID_MAX];
    struct buffer digits = {0};
    size_t size = id->size;

    /* An older perf pads the shorter kinds with zeros. */
    if (size == BUILD_ID_MAX && memcmp(id->bytes + MD5_SIZE, zeros, size - MD5_SIZE) == 0)
        size = memcmp(id->bytes + SHORTEST, zeros, size - SHORTEST) == 0 ? SHORTEST : MD5_SIZE;
    text_add_hex(&digits, id->bytes, size ? size : 1);

    const char *hex = buffer_text(&digits);
    const char *text = folders ? arena_printf(arena, "/.build-id/%.2s/%s", hex, hex + 2)
                               : arena_strdup(arena, hex);

    vec_deinit(&digits);
    return text;
}

/* Files with the same code may have other names for it, so the path counts too. */
const char *identity_cache_entry(const struct object *object, struct arena *arena)
{
    if (!object->identity.fingerprint)
        return build_id_text(&object->identity.build_id, true, arena);
    return arena_printf(arena, "/.fingerprint/%016" PRIx64 "-%08lx", object->identity.fingerprint,
                        crc32_z(0, (const uint8_t *)object->path, strlen(object->path)));
}

static size_t read_image(void *file, void *out, size_t size, uint64_t offset)
{
    const struct image *image = file;

    if (offset >= image->size)
        return 0;
    size = size < image->size - offset ? size : image->size - offset;
    memcpy(out, image->bytes + offset, size);
    return size;
}

uint64_t image_fingerprint(const struct image *image)
{
    struct fingerprint fingerprint;

    fingerprint_begin(&fingerprint, read_image, (void *)image, image->size);
    while (fingerprint_step(&fingerprint))
        ;
    return fingerprint.value;
}

const char *identity_mismatch(const struct file_identity *recorded, const struct image *image,
                              struct arena *arena)
{
    if (recorded->fingerprint) {
        uint64_t found = image_fingerprint(image);

        return found == recorded->fingerprint
                   ? NULL
                   : arena_printf(arena,
                                  "its code differs from the code that ran (fingerprint %016" PRIx64
                                  " is not the recorded %016" PRIx64 ")",
                                  found, recorded->fingerprint);
    }
    if (!recorded->build_id.size ||
        memcmp(image->build_id.bytes, recorded->build_id.bytes, BUILD_ID_MAX) == 0)
        return NULL;

    const char *wanted = build_id_text(&recorded->build_id, false, arena);

    if (!image->build_id.size)
        return arena_printf(arena, "it has no build-id, and the recorded one is %s", wanted);
    return arena_printf(arena, "build-id %s is not the recorded %s",
                        build_id_text(&image->build_id, false, arena), wanted);
}
