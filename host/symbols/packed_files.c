#include "host/symbols/packed_files.h"

#include <unistd.h>

#include "host/base/buffer.h"

static bool has_name(const void *file, const void *name)
{
    return strcmp(((const struct packed_file *)file)->name, name) == 0;
}

const struct packed_file *packed_files_find(const struct packed_files *files, const char *name)
{
    return table_find(&files->by_name, hash_bytes(name, strlen(name)), has_name, name);
}

void packed_files_add(struct packed_files *files, const char *name, int fd)
{
    uint64_t key = hash_bytes(name, strlen(name));
    struct packed_file *file = table_find(&files->by_name, key, has_name, name);

    if (file) {
        close(file->fd);
    } else {
        file = arena_new(&files->arena, struct packed_file);
        file->name = arena_strdup(&files->arena, name);
        table_add(&files->by_name, key, file);
    }
    file->fd = fd;
    file->path = arena_printf(&files->arena, "/proc/%d/fd/%d", getpid(), fd);
}

bool packed_files_have_folder(const struct packed_files *files, const char *folder)
{
    size_t length = strlen(folder);

    table_each(slot, &files->by_name) {
        const char *name = ((const struct packed_file *)slot->value)->name;

        if (strncmp(name, folder, length) == 0 && name[length] == '/')
            return true;
    }
    return false;
}

void packed_files_deinit(struct packed_files *files)
{
    table_each(slot, &files->by_name)
        close(((struct packed_file *)slot->value)->fd);
    table_deinit(&files->by_name);
    arena_deinit(&files->arena);
}

char *packed_name(const char *folder, const char *path)
{
    struct buffer name = {0};
    size_t floor = strlen(folder);

    buffer_add_text(&name, folder);
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (length == 2 && strncmp(path, "..", 2) == 0) {
            while (name.count > floor && name.items[--name.count] != '/')
                ;
        } else if (length != 1 || *path != '.') {
            buffer_add_text(&name, name.count ? "/" : "");
            buffer_add(&name, path, length);
        }
    }
    return buffer_text(&name);
}

const char *packed_root_name(unsigned index, struct arena *arena)
{
    return index ? arena_printf(arena, "root-%u", index + 1) : "root";
}
