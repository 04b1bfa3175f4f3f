#include "target/metadata/moved_text.h"

#include <sys/mman.h>
#include <unistd.h>

#include "shared/anonymous.h"
#include "shared/code_checksum.h"
#include "target/metadata/mapped_file.h"

/* Closes the descriptor. */
static uint32_t checksum_at(int fd, uint64_t offset)
{
    uint8_t bytes[CODE_CHECKSUM_BYTES];
    ssize_t size = pread(fd, bytes, sizeof bytes, (off_t)offset);

    close(fd);
    return size == sizeof bytes ? code_checksum(bytes) : STAMP_NONE;
}

uint32_t moved_text_stamp(const struct mapping_record *mapping)
{
    return checksum_at(file_open("/proc/%u/mem", mapping->process), mapping->start);
}

const char *moved_text_restore(struct mapping_record *mapping, const char *path)
{
    static struct mapping_record before;
    static char before_path[PATH_SIZE];
    struct found_file file;
    uint32_t stamp;

    if (!mapping_is_anonymous(path)) {
        before = *mapping;
        say_into(before_path, sizeof before_path, "%s", path);
        return path;
    }
    if (!(mapping->protection & PROT_EXEC) || mapping->process != before.process ||
        mapping->start != before.start + before.size || !(stamp = moved_text_stamp(mapping)) ||
        mapped_file_find(&before, before_path, (struct mapping_age){0, 0}, &file) !=
            MAPPED_FILE_FOUND ||
        checksum_at(kernel.open_file(file.path), before.offset + before.size) != stamp)
        return path;
    before.header = mapping->header;
    before.offset += before.size;
    before.start = mapping->start;
    before.size = mapping->size;
    before.protection = mapping->protection;
    *mapping = before;
    return before_path;
}
