#include "shared/fingerprint.h"

#include <elf.h>

#include "shared/bytes.h"

enum { SEGMENTS_MAX = 128, DYNAMIC_BYTES_MAX = 4096 };

enum { SKIP_FILE_HEADER, SKIP_SEGMENT_HEADERS, SKIP_DYNAMIC, SKIP_STRINGS, SKIPS };

#define FIRST_MULTIPLIER 0x9e3779b9U

/* Where a field lies in a header of the file's class. */
#define OFFSET(type, field) \
    (fingerprint->is_wide ? offsetof(Elf64_##type, field) : offsetof(Elf32_##type, field))
#define SIZE(type) (fingerprint->is_wide ? sizeof(Elf64_##type) : sizeof(Elf32_##type))

struct segment {
    uint32_t type, flags;
    uint64_t address, memory_size;
    struct fingerprint_range in_file;
};

static uint64_t word_at(const struct fingerprint *fingerprint, const uint8_t *at)
{
    return bytes_word(at, fingerprint->is_wide ? 8 : 4, fingerprint->big_endian);
}

/* One that the file doesn't hold has the type PT_NULL. */
static struct segment read_segment(const struct fingerprint *fingerprint, unsigned index)
{
    uint8_t header[sizeof(Elf64_Phdr)] = {0};

    fingerprint->read(fingerprint->file, header, SIZE(Phdr),
                      fingerprint->segments_offset + index * SIZE(Phdr));
    return (struct segment){
        .type = bytes_u32(header, fingerprint->big_endian),
        .flags = bytes_u32(header + OFFSET(Phdr, p_flags), fingerprint->big_endian),
        .address = word_at(fingerprint, header + OFFSET(Phdr, p_vaddr)),
        .memory_size = word_at(fingerprint, header + OFFSET(Phdr, p_memsz)),
        .in_file = {word_at(fingerprint, header + OFFSET(Phdr, p_offset)),
                    word_at(fingerprint, header + OFFSET(Phdr, p_filesz))},
    };
}

/* Buildroot, OpenWrt and CMake edit the RPATH of the copy that they install. */
static void skip_dynamic(struct fingerprint *fingerprint, struct fingerprint_range dynamic)
{
    uint8_t entries[DYNAMIC_BYTES_MAX];
    size_t size = dynamic.size < sizeof entries ? (size_t)dynamic.size : sizeof entries;
    uint64_t strings = 0, strings_size = 0;

    size = fingerprint->read(fingerprint->file, entries, size, dynamic.offset);
    for (size_t at = 0; at + SIZE(Dyn) <= size; at += SIZE(Dyn)) {
        uint64_t tag = word_at(fingerprint, entries + at);
        uint64_t value = word_at(fingerprint, entries + at + OFFSET(Dyn, d_un));

        if (tag == DT_STRTAB)
            strings = value;
        else if (tag == DT_STRSZ)
            strings_size = value;
    }
    fingerprint->skipped[SKIP_DYNAMIC] = dynamic;
    for (unsigned i = 0; i < fingerprint->segment_count; i++) {
        struct segment segment = read_segment(fingerprint, i);
        uint64_t inside = strings - segment.address;

        if (segment.type == PT_LOAD && inside < segment.in_file.size)
            fingerprint->skipped[SKIP_STRINGS] =
                (struct fingerprint_range){segment.in_file.offset + inside, strings_size};
    }
}

void fingerprint_begin(struct fingerprint *fingerprint, fingerprint_read_fn *read, void *file,
                       uint64_t file_size)
{
    uint8_t header[sizeof(Elf64_Ehdr)] = {0};
    unsigned count;

    *fingerprint = (struct fingerprint){.read = read, .file = file};
    read(file, header, sizeof header, 0);
    if (memcmp(header, ZIP_MAGIC, sizeof ZIP_MAGIC - 1) == 0) {
        uint64_t size = file_size < FINGERPRINT_ZIP_BYTES ? file_size : FINGERPRINT_ZIP_BYTES;

        fingerprint->left = (struct fingerprint_range){file_size - size, size};
        fingerprint->multiplier = FIRST_MULTIPLIER;
    }
    if (memcmp(header, ELFMAG, SELFMAG) != 0)
        return;
    fingerprint->is_wide = header[EI_CLASS] == ELFCLASS64;
    fingerprint->big_endian = header[EI_DATA] == ELFDATA2MSB;
    fingerprint->segments_offset = word_at(fingerprint, header + OFFSET(Ehdr, e_phoff));
    count = bytes_u16(header + OFFSET(Ehdr, e_phnum), fingerprint->big_endian);
    fingerprint->segment_count = count < SEGMENTS_MAX ? count : SEGMENTS_MAX;
    fingerprint->skipped[SKIP_FILE_HEADER].size = SIZE(Ehdr);
    fingerprint->skipped[SKIP_SEGMENT_HEADERS] =
        (struct fingerprint_range){fingerprint->segments_offset, count * SIZE(Phdr)};
    for (unsigned i = 0; i < fingerprint->segment_count; i++) {
        struct segment segment = read_segment(fingerprint, i);

        if (segment.type == PT_DYNAMIC) {
            skip_dynamic(fingerprint, segment.in_file);
            break;
        }
    }
}

/* Each word has its own multiplier, which is never 0. So a change to one word always changes the
 * sum, and zeros add nothing: sstrip may cut them off the end of a file. */
static void add_words(struct fingerprint *fingerprint, const uint32_t *words, size_t count)
{
    uint32_t multiplier = fingerprint->multiplier;
    uint64_t sum = fingerprint->value;

    for (const uint32_t *end = words + count; words < end; words++) {
        sum += (uint64_t)*words * multiplier;
        multiplier ^= multiplier << 13;
        multiplier ^= multiplier >> 17;
        multiplier ^= multiplier << 5;
    }
    fingerprint->multiplier = multiplier;
    fingerprint->value = sum;
}

static bool begin_next_segment(struct fingerprint *fingerprint)
{
    while (fingerprint->next_segment < fingerprint->segment_count) {
        struct segment segment = read_segment(fingerprint, fingerprint->next_segment++);
        uint32_t size = (uint32_t)segment.memory_size;

        if (segment.type != PT_LOAD || !(segment.flags & PF_X))
            continue;
        fingerprint->left = segment.in_file;
        fingerprint->multiplier = FIRST_MULTIPLIER;
        add_words(fingerprint, &size, 1);
        return true;
    }
    return false;
}

static void blank(uint8_t *bytes, size_t size, uint64_t offset, struct fingerprint_range range)
{
    uint64_t start = range.offset > offset ? range.offset : offset;
    uint64_t end = range.offset + range.size;

    if (end > offset + size)
        end = offset + size;
    if (start < end)
        memset(bytes + (start - offset), 0, (size_t)(end - start));
}

bool fingerprint_step(struct fingerprint *fingerprint)
{
    struct fingerprint_range *left = &fingerprint->left;
    uint32_t words[FINGERPRINT_STEP_BYTES / 4 + 1];
    size_t size, count;

    if (!left->size && !begin_next_segment(fingerprint))
        return false;
    size = left->size < FINGERPRINT_STEP_BYTES ? (size_t)left->size : FINGERPRINT_STEP_BYTES;
    size = fingerprint->read(fingerprint->file, words, size, left->offset);
    memset((uint8_t *)words + size, 0, 3);
    count = (size + 3) / 4;
    for (unsigned i = 0; i < SKIPS; i++)
        blank((uint8_t *)words, size, left->offset, fingerprint->skipped[i]);
    if (fingerprint->big_endian != NATIVE_BIG_ENDIAN)
        for (size_t i = 0; i < count; i++)
            words[i] = __builtin_bswap32(words[i]);
    add_words(fingerprint, words, count);
    left->offset += size;
    left->size = size == FINGERPRINT_STEP_BYTES ? left->size - size : 0;
    return true;
}
