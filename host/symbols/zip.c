#include "host/symbols/zip.h"

enum { END_MARK = 0x06054b50, ENTRY_MARK = 0x02014b50, METHOD_STORED = 0 };

/* Sizes of the fixed parts, and offsets in them. */
enum { END_SIZE = 22, END_DIRECTORY_AT = 16 };
enum { ENTRY_SIZE = 46, ENTRY_METHOD_AT = 10, ENTRY_STORED_SIZE_AT = 20 };
enum { ENTRY_NAME_SIZE_AT = 28, ENTRY_HEADER_AT = 42, HEADER_NAME_SIZE_AT = 26 };

/* Only a comment follows the record that ends the directory. */
static struct cursor find_directory(const uint8_t *bytes, size_t size)
{
    struct cursor directory = cursor_over(bytes, size, false);

    for (size_t back = END_SIZE; back <= size && back <= END_SIZE + UINT16_MAX; back++) {
        const uint8_t *end = bytes + size - back;

        if (bytes_u32(end, false) == END_MARK) {
            cursor_seek(&directory, bytes_u32(end + END_DIRECTORY_AT, false));
            return directory;
        }
    }
    cursor_fail(&directory);
    return directory;
}

/* A member's own header has the padding that aligns it, which the directory leaves out. */
static bool locate_contents(struct cursor file, uint64_t header, struct zip_member *member)
{
    cursor_seek(&file, header + HEADER_NAME_SIZE_AT);

    uint64_t name_size = cursor_u16(&file), extra_size = cursor_u16(&file);

    cursor_take(&file, name_size + extra_size);
    member->offset = cursor_offset(&file);
    return cursor_take(&file, member->size) && !file.failed;
}

bool zip_find_member(const uint8_t *bytes, size_t size, uint64_t offset, struct zip_member *member)
{
    struct cursor directory = find_directory(bytes, size);
    const uint8_t *entry;

    while ((entry = cursor_take(&directory, ENTRY_SIZE)) && bytes_u32(entry, false) == ENTRY_MARK) {
        const uint8_t *sizes = entry + ENTRY_NAME_SIZE_AT; /* Of its name, extras and comment. */
        uint64_t header = bytes_u32(entry + ENTRY_HEADER_AT, false);

        member->size = bytes_u32(entry + ENTRY_STORED_SIZE_AT, false);
        member->name_size = bytes_u16(sizes, false);
        member->name = (const char *)cursor_take(&directory, member->name_size);
        cursor_take(&directory,
                    (uint64_t)bytes_u16(sizes + 2, false) + bytes_u16(sizes + 4, false));
        if (!directory.failed && bytes_u16(entry + ENTRY_METHOD_AT, false) == METHOD_STORED &&
            header < offset && locate_contents(cursor_over(bytes, size, false), header, member) &&
            offset - member->offset < member->size)
            return true;
    }
    return false;
}
