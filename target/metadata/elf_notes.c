#include "target/metadata/elf_notes.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

#include "target/files.h"

enum { NOTES_MAX = 1024, SEGMENTS_MAX = 128 };

struct note_source {
    int fd;
    const uint8_t *image;
    size_t size;
};

void elf_notes_parse(const void *notes, size_t size, struct build_id *id)
{
    const uint8_t *at = notes, *end = at + size;
    Elf32_Nhdr note;

    *id = (struct build_id){0};
    while ((size_t)(end - at) >= sizeof note) {
        uint64_t name_size, whole_size;

        memcpy(&note, at, sizeof note);
        at += sizeof note;
        name_size = (note.n_namesz + 3ULL) & ~3ULL;
        whole_size = name_size + ((note.n_descsz + 3ULL) & ~3ULL);
        if (whole_size > (size_t)(end - at))
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && memcmp(at, "GNU", 4) == 0) {
            id->size = note.n_descsz < BUILD_ID_MAX ? (uint8_t)note.n_descsz : BUILD_ID_MAX;
            memcpy(id->bytes, at + name_size, id->size);
            return;
        }
        at += whole_size;
    }
}

/* Returns how much there was. */
static size_t fetch(struct note_source *source, void *out, size_t size, uint64_t offset)
{
    if (source->fd >= 0)
        return file_read_at(&source->fd, out, size, offset);
    if (!source->image || offset > source->size)
        return 0;
    size = size < source->size - offset ? size : source->size - (size_t)offset;
    memcpy(out, source->image + offset, size);
    return size;
}

#define FIELD(header, name) (is_wide ? (header).wide.name : (header).narrow.name)

void elf_notes_of_image(int fd, const void *image, size_t image_size, struct build_id *id)
{
    struct note_source source = {fd, image, image_size};
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } file;
    union {
        Elf32_Phdr narrow;
        Elf64_Phdr wide;
    } segment;
    uint8_t notes[NOTES_MAX];
    bool is_wide;

    *id = (struct build_id){0};
    if (fetch(&source, &file, sizeof file, 0) < sizeof file || memcmp(&file, ELFMAG, SELFMAG) != 0)
        return;
    is_wide = file.wide.e_ident[EI_CLASS] == ELFCLASS64;
    for (unsigned i = 0; i < FIELD(file, e_phnum) && i < SEGMENTS_MAX && !id->size; i++) {
        size_t size = is_wide ? sizeof segment.wide : sizeof segment.narrow;

        if (fetch(&source, &segment, size, FIELD(file, e_phoff) + i * size) < size)
            return;
        if (segment.narrow.p_type != PT_NOTE)
            continue;
        size = FIELD(segment, p_filesz) < NOTES_MAX ? FIELD(segment, p_filesz) : NOTES_MAX;
        elf_notes_parse(notes, fetch(&source, notes, size, FIELD(segment, p_offset)), id);
    }
}
