/* Gives libdw a file whose DWARF is not compressed. libdw itself knows no zstd before 0.189, sets
 * no limit on sizes, and decompresses large sections that we never read. */
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/symbols/image_parts.h"

static bool is_compressed(const struct image_section *section)
{
    return (section->flags & SHF_COMPRESSED) && section->stored;
}

/* A module needs every section, since its relocations apply to them. */
static bool is_needed(const struct image *image, const struct image_section *section)
{
    static const char *const unread[] = {".debug_loc", ".debug_mac", ".debug_frame", ".debug_pub",
                                         ".debug_names"};

    for (size_t i = 0; i < COUNT_OF(unread); i++)
        if (strncmp(section->name, unread[i], strlen(unread[i])) == 0)
            return image->type == ET_REL;
    return true;
}

/* Appends a section's uncompressed contents to the copy, and points its header at them. */
static bool append_uncompressed(const struct image *image, size_t index, int fd)
{
    const struct image_parts *parts = image_parts(image);
    struct image_section section = parts->sections[index];
    struct image_range contents =
        is_needed(image, &section) ? image_contents(image, &section) : (struct image_range){0};
    unsigned word = image->word_size;
    uint64_t offset = lseek(fd, 0, SEEK_END);
    uint64_t header =
        parts->section_headers + index * (word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
    const uint64_t values[] = {section.flags & ~SHF_COMPRESSED, 0, offset, contents.size};
    uint8_t fields[sizeof values];

    for (size_t i = 0; i < COUNT_OF(values); i++)
        bytes_store(fields + i * word, values[i], word, image->big_endian);

    bool ok = file_write(fd, contents.bytes, contents.size) &&
              pwrite(fd, fields, COUNT_OF(values) * word,
                     (off_t)(header + offsetof(Elf64_Shdr, sh_flags))) > 0;

    /* The image keeps only what it had decompressed before. */
    if (!parts->sections[index].decompress_tried)
        vec_deinit(&section.decompressed);
    return ok;
}

int image_open_uncompressed(const struct image *image)
{
    const struct image_parts *parts = image_parts(image);
    bool as_it_is = image->path;

    for (size_t i = 0; i < parts->section_count; i++)
        as_it_is &= !is_compressed(&parts->sections[i]);
    if (as_it_is)
        return open(image->path, O_RDONLY | O_CLOEXEC);

    int fd = memfd_create("dwarf", MFD_CLOEXEC);

    if (fd < 0)
        return -1;

    bool ok = file_write(fd, image->bytes, image->size);

    for (size_t i = 0; ok && i < parts->section_count; i++)
        ok = !is_compressed(&parts->sections[i]) || append_uncompressed(image, i, fd);
    if (!ok)
        memory_require(NULL);
    return fd;
}
