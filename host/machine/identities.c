#include "host/machine/identities.h"

static const struct file_identity gone = {.is_gone = true};

void identity_index_deinit(struct identity_index *index)
{
    table_deinit(&index->by_stamp);
    table_deinit(&index->by_path);
    arena_deinit(&index->arena);
}

static uint64_t key_of(const char *path, uint32_t stamp)
{
    return hash_mix(hash_mix(0, (uintptr_t)path), stamp);
}

static void add_by_path(struct identity_index *index, const char *path,
                        const struct file_identity *identity)
{
    const struct file_identity *known = table_get(&index->by_path, (uintptr_t)path);

    if (known && !identity_equals(known, identity))
        identity = &gone;
    table_put(&index->by_path, (uintptr_t)path,
              arena_copy(&index->arena, identity, sizeof *identity));
}

bool identity_index_is_behind(const struct identity_index *index, const struct recording *recording)
{
    return index->is_live != recording->is_live || index->files_seen < recording->files.count ||
           index->stamped_files_seen < recording->stamped_files.count;
}

bool identity_index_update(struct identity_index *index, const struct recording *recording,
                           struct arena *paths)
{
    bool gained = index->files_seen < recording->files.count ||
                  index->stamped_files_seen < recording->stamped_files.count;

    index->is_live = recording->is_live;
    while (index->files_seen < recording->files.count) {
        const struct recorded_file *file = &recording->files.items[index->files_seen++];
        static const uint8_t zeros[BUILD_ID_MAX];

        /* perf lists a file that it couldn't read with an id of zeros. */
        if (memcmp(file->build_id.bytes, zeros, BUILD_ID_MAX) != 0)
            add_by_path(index, arena_intern(paths, file->path),
                        &(struct file_identity){.build_id = file->build_id});
    }
    while (index->stamped_files_seen < recording->stamped_files.count) {
        const struct stamped_file *file =
            &recording->stamped_files.items[index->stamped_files_seen++];
        const char *path = arena_intern(paths, file->path);
        const struct file_identity *known = table_get(&index->by_stamp, key_of(path, file->stamp));

        /* A file that the agent has once read stays known, whatever becomes of it. */
        if (!known || known->is_gone)
            table_put(&index->by_stamp, key_of(path, file->stamp),
                      arena_copy(&index->arena, &file->identity, sizeof file->identity));
        add_by_path(index, path, &file->identity);
    }
    return gained;
}

const struct file_identity *identity_index_find(const struct identity_index *index,
                                                const char *path, uint32_t stamp)
{
    const struct file_identity *by_path = table_get(&index->by_path, (uintptr_t)path);

    if (stamp == STAMP_NONE)
        return by_path;
    if (stamp == STAMP_GONE)
        return &gone;

    const struct file_identity *identity = table_get(&index->by_stamp, key_of(path, stamp));

    /* This stamp's message is yet to come, or it was lost and the path has had another version. */
    return !identity && (index->is_live || by_path) ? &gone : identity;
}
