#include "target/metadata/identities.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "shared/fingerprint.h"
#include "shared/sparse.h"
#include "target/files.h"
#include "target/keyed_hash.h"
#include "target/link/sender.h"
#include "target/metadata/compat_vdso.h"
#include "target/metadata/elf_notes.h"
#include "target/metadata/moved_text.h"
#include "target/parts.h"

enum {
    SENT_SLOTS = 2048,
    CACHE_SLOTS = 1024,
    CACHE_WAYS = 4,
    QUEUE_SIZE = 16384,
    /* An open file can still be read after it is deleted, but descriptors are few. */
    OPEN_FILES_MAX = 12,
    /* What a full queue may cost in the middle of a drain. */
    STEPS_FOR_ROOM = 16,
};

/* In the queue, the mapping's path follows, and then the one by which the agent reaches it. */
struct queued_file {
    uint64_t version, exact_version;
    uint32_t stamp, size;
    int fd; /* Or -1. */
    bool is_fresh;
};

static SPARSE char queue[QUEUE_SIZE];
static size_t queued;
static unsigned open_files;
static bool overflowed, is_reading;
static struct fingerprint reading; /* Of the first file in the queue. */

/* Hashes of a path and a stamp; 0 is a free slot. */
static SPARSE uint32_t sent[SENT_SLOTS];
static unsigned sent_count;

static SPARSE struct cached {
    uint64_t version, fingerprint;
} cache[CACHE_SLOTS];

void identities_resend(void)
{
    sparse_clear(sent, sizeof sent);
    sent_count = 0;
}

/* The slot that holds the hash, or the free one where it belongs. */
static uint32_t *sent_slot(uint32_t hash)
{
    unsigned slot = hash >> 8;

    if (sent_count > SENT_SLOTS * 3 / 4)
        identities_resend();
    while (sent[slot %= SENT_SLOTS] && sent[slot] != hash)
        slot++;
    return &sent[slot];
}

/* Differs between files, and after a write to one. */
static uint64_t version_of(const struct stat *status)
{
    const uint64_t fields[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                               (uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec};

    return keyed_hash(0, fields, sizeof fields);
}

/* `cp -p` restores the mtime, so only the ctime shows every write. But it also changes when the
 * file is deleted, which leaves what is open as it was. */
static uint64_t exact_version_of(const struct stat *status)
{
    const uint64_t fields[] = {(uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec};

    return keyed_hash(version_of(status), fields, sizeof fields);
}

static struct cached *cache_set(uint64_t version)
{
    return &cache[(size_t)version % (CACHE_SLOTS / CACHE_WAYS) * CACHE_WAYS];
}

static uint64_t cache_find(uint64_t version)
{
    const struct cached *set = cache_set(version);

    for (unsigned i = 0; i < CACHE_WAYS; i++)
        if (set[i].version == version)
            return set[i].fingerprint;
    return 0;
}

static void cache_add(uint64_t version, uint64_t fingerprint)
{
    struct cached *set = cache_set(version);

    memmove(set + 1, set, (CACHE_WAYS - 1) * sizeof *set);
    *set = (struct cached){version, fingerprint};
}

static void open_queued(struct queued_file *entry, const char *path)
{
    entry->fd = kernel.open_file(path);
    open_files += entry->fd >= 0;
}

static void enqueue(uint32_t stamp, const char *path, const struct found_file *file)
{
    size_t size = sizeof(struct queued_file) + ((strlen(path) + strlen(file->path) + 9) & ~7U);
    uint32_t hash = (uint32_t)keyed_hash(stamp, path, strlen(path)) | 1;
    struct queued_file *entry;

    if (*sent_slot(hash))
        return;
    for (unsigned i = 0; i < STEPS_FOR_ROOM && size > sizeof queue - queued; i++)
        identities_step();
    if (size > sizeof queue - queued) {
        overflowed = true;
        return;
    }
    *sent_slot(hash) = hash;
    sent_count++;
    entry = (struct queued_file *)(queue + queued);
    *entry = (struct queued_file){
        version_of(&file->status), exact_version_of(&file->status), stamp, (uint32_t)size, .fd = -1,
        .is_fresh = file->is_fresh};
    stpcpy(stpcpy((char *)(entry + 1), path) + 1, file->path);
    if (open_files < OPEN_FILES_MAX)
        open_queued(entry, file->path);
    queued += size;
    /* A build-id takes one step, and so reaches a live view ahead of the file's samples. */
    if (queued == size && sender_has_room())
        identities_step();
}

uint32_t identities_stamp(const struct mapping_record *mapping, const char *path,
                          struct mapping_age age)
{
    static uint32_t fresh_files;
    struct found_file file;
    enum mapped_file_result result;
    uint32_t stamp;

    /* The desk knows a file's data by the mapping of its code. */
    if (mapping->header.misc & PERF_RECORD_MISC_MMAP_DATA)
        return STAMP_NONE;
    if (AGENT_HAS_COMPAT_VDSO)
        compat_vdso_note_mapping(mapping, path);
    if (strcmp(path, "//anon") == 0)
        return moved_text_stamp(mapping);
    if (path[0] != '/' || path[1] == '/' || strlen(path) >= PATH_SIZE)
        return STAMP_NONE;
    result = mapped_file_find(mapping, path, age, &file);
    if (result != MAPPED_FILE_FOUND)
        return result == MAPPED_FILE_GONE ? STAMP_GONE : STAMP_NONE;
    /* The next write to a fresh file might not show, so no two of its mappings share a stamp. */
    stamp = (uint32_t)exact_version_of(&file.status) + (file.is_fresh ? ++fresh_files : 0);
    stamp += stamp < STAMP_FIRST ? STAMP_FIRST : 0;
    enqueue(stamp, path, &file);
    return stamp;
}

static bool is_unchanged(const struct queued_file *entry, const struct stat *status)
{
    return status->st_nlink ? exact_version_of(status) == entry->exact_version
                            : version_of(status) == entry->version;
}

/* False if it has begun to read the file's code, and `identity` is yet to be found. */
static bool identify_quickly(struct queued_file *entry, struct file_identity *identity)
{
    identity->fingerprint = cache_find(entry->exact_version);
    if (!identity->fingerprint)
        elf_notes_of_image(entry->fd, NULL, 0, &identity->build_id);
    if (identity->fingerprint || identity->build_id.size)
        return true;
    fingerprint_begin(&reading, file_read_at, &entry->fd, (uint64_t)lseek(entry->fd, 0, SEEK_END));
    return false;
}

bool identities_step(void)
{
    struct queued_file *entry = (struct queued_file *)queue;
    const char *path = (const char *)(entry + 1);
    struct sent_file file = {path, path + strlen(path) + 1, .stamp = entry->stamp};
    struct file_identity *identity = &file.identity;

    if (queued == 0)
        return false;
    if (entry->fd < 0)
        open_queued(entry, file.own_path);
    if (entry->fd < 0) {
        identity->is_gone = errno != EACCES;
    } else if (is_reading) {
        is_reading = fingerprint_step(&reading);
        identity->fingerprint = reading.value;
    } else {
        is_reading = !identify_quickly(entry, identity);
    }
    if (is_reading)
        return true;
    if (entry->fd >= 0) {
        if (fstat(entry->fd, &file.status) != 0 || !is_unchanged(entry, &file.status))
            *identity = (struct file_identity){.is_gone = true};
        else if (identity->fingerprint && !entry->is_fresh && !cache_find(entry->exact_version))
            cache_add(entry->exact_version, identity->fingerprint);
        if (HAS_REQUESTS)
            file.own_path = mapped_file_lasting_path(entry->fd, &file.status, file.own_path);
        close(entry->fd);
        open_files--;
    }
    if (identity->is_gone || identity->fingerprint || identity->build_id.size)
        sender_file(&file);
    queued -= entry->size;
    memmove(queue, queue + entry->size, queued);
    return true;
}

bool identities_are_crowded(void)
{
    return queued > sizeof queue / 4;
}

bool identities_take_overflow(void)
{
    bool was = overflowed;

    overflowed = false;
    return was;
}
