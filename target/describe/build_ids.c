#include "target/describe/build_ids.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/describe/elf_notes.h"
#include "target/files.h"
#include "target/link/sender.h"

enum { SEEN_SLOTS = 2048, QUEUE_SIZE = 8192 };

/* In the queue, the path follows. */
struct wanted {
    unsigned long long start, end;
    uint64_t inode; /* 0 if the kernel doesn't tell. */
    uint32_t process, size;
};

static uint32_t seen[SEEN_SLOTS]; /* Hashes; 0 is a free slot. */
static unsigned seen_count;
static _Alignas(struct wanted) char queue[QUEUE_SIZE];
static size_t queued;

void build_ids_forget(void)
{
    memset(seen, 0, sizeof seen);
    seen_count = 0;
}

static bool is_new(const char *path, uint64_t inode)
{
    uint32_t hash = (uint32_t)inode * 2654435761U;
    unsigned slot;

    for (; *path; path++)
        hash = (hash ^ (uint8_t)*path) * 16777619U;
    hash += hash == 0;
    if (seen_count > SEEN_SLOTS * 3 / 4)
        build_ids_forget();
    for (slot = hash >> 8; seen[slot %= SEEN_SLOTS]; slot++)
        if (seen[slot] == hash)
            return false;
    seen[slot] = hash;
    seen_count++;
    return true;
}

void build_ids_want(const struct mapping_record *record, const char *path)
{
    uint64_t inode = record->header.type == PERF_RECORD_MMAP2 ? record->inode : 0;
    size_t length = strlen(path), size = sizeof(struct wanted) + ((length + 8) & ~7U);
    struct wanted *entry;

    if (path[0] != '/' || path[1] == '/' || length >= PATH_SIZE || !is_new(path, inode))
        return;
    while (size > sizeof queue - queued)
        build_ids_step();
    entry = (struct wanted *)(queue + queued);
    *entry = (struct wanted){record->start, record->start + record->size, inode, record->process,
                             (uint32_t)size};
    memcpy(entry + 1, path, length + 1);
    queued += size;
}

/* Opening a device that some program has mapped could do anything. Any inode matches 0. */
static int open_if_same(const char *path, uint64_t inode)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || (inode && status.st_ino != inode))
        return -1;
    return kernel.open_file(path);
}

/* The name may mean another file by now, or in the process's own root. */
static int open_mapped(const struct wanted *entry, const char *path)
{
    static const char *const exact[] = {"/proc/%u/map_files/%llx-%llx", "/proc/%u/exe"};
    char in_root[PATH_SIZE + 32], link[64];
    int fd;

    say_into(in_root, sizeof in_root, "/proc/%u/root%s", entry->process, path);
    fd = open_if_same(in_root, entry->inode);
    for (unsigned i = 0; fd < 0 && entry->inode && i < 2; i++) {
        say_into(link, sizeof link, exact[i], entry->process, entry->start, entry->end);
        fd = open_if_same(link, entry->inode);
    }
    /* On an overlay, the mapping has the inode of the file underneath. */
    if (fd < 0)
        fd = open_if_same(in_root, 0);
    return fd < 0 ? open_if_same(path, 0) : fd;
}

bool build_ids_step(void)
{
    const struct wanted *entry = (const struct wanted *)queue;
    const char *path = (const char *)(entry + 1);
    struct build_id id;
    int fd;

    if (queued == 0)
        return false;
    fd = open_mapped(entry, path);
    if (fd >= 0) {
        elf_notes_of_image(fd, NULL, 0, &id);
        close(fd);
        if (id.size)
            sender_build_id(path, &id, false);
    }
    queued -= entry->size;
    memmove(queue, queue + entry->size, queued);
    return true;
}

void build_ids_send_kernel(const char *module)
{
    int fd = module ? file_open("/sys/module/%s/notes/.note.gnu.build-id", module)
                    : kernel.open_file("/sys/kernel/notes");
    char notes[1024];
    struct build_id id;
    ssize_t size;

    if (fd < 0)
        return;
    size = read(fd, notes, sizeof notes);
    close(fd);
    elf_notes_parse(notes, size < 0 ? 0 : (size_t)size, &id);
    if (id.size)
        sender_build_id(module ? say_into(notes, sizeof notes, "[%s]", module) : KERNEL_MAP_NAME,
                        &id, true);
}
