/* Finds the CFI entry for an address. */
#include <elf.h>

#include "host/base/memory.h"
#include "host/base/rank.h"
#include "host/unwind/core/cfi.h"

enum {
    ENCODING_WORD = 0x00,
    ENCODING_ULEB,
    ENCODING_U16,
    ENCODING_U32,
    ENCODING_U64,
    ENCODING_SLEB = 0x09,
    ENCODING_S16,
    ENCODING_S32,
    ENCODING_S64,
    ENCODING_FORMAT = 0x0f,
    ENCODING_PC_RELATIVE = 0x10,
    ENCODING_BASE = 0x70,
};

enum { FUNCTION_ALIGNMENT_MAX = 64 };

struct fde_start {
    uint64_t start, offset;
};

struct cfi_section {
    struct cfi_table table;
    bool loaded;
    VEC(struct fde_start) index; /* By rising start. */
};

/* In the order of the search. A section is indexed only when those before it have no entry. */
enum { EH_FRAME, DEBUG_FRAME, DEBUG_FILE_FRAME, CFI_SECTIONS };

struct cfi {
    struct cfi_section sections[CFI_SECTIONS];
};

static uint64_t read_number(const struct cfi_table *table, struct cursor *cursor, unsigned format)
{
    switch (format) {
    case ENCODING_WORD:
        return cursor_word(cursor, table->word_size);
    case ENCODING_ULEB:
        return cursor_uleb(cursor);
    case ENCODING_U16:
        return cursor_u16(cursor);
    case ENCODING_U32:
        return cursor_u32(cursor);
    case ENCODING_SLEB:
        return cursor_sleb(cursor);
    case ENCODING_S16:
        return (int16_t)cursor_u16(cursor);
    case ENCODING_S32:
        return (int32_t)cursor_u32(cursor);
    case ENCODING_U64:
    case ENCODING_S64:
        return cursor_u64(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t cfi_read_address(const struct cfi_table *table, struct cursor *cursor, unsigned encoding)
{
    uint64_t here = table->range.address + (uint64_t)(cursor->at - table->range.bytes);
    uint64_t value = read_number(table, cursor, encoding & ENCODING_FORMAT);

    if ((encoding & ENCODING_BASE) == ENCODING_PC_RELATIVE)
        value += here;
    else
        value += table->shift;
    return table->word_size == 4 ? (uint32_t)value : value;
}

/* What starts both a CIE and an FDE. */
struct cfi_header {
    struct cursor body;
    uint64_t next, cie;
    bool is_cie;
};

static bool read_header(const struct cfi_table *table, uint64_t offset, struct cfi_header *header)
{
    struct cursor cursor = cursor_over(table->range.bytes, table->range.size, table->big_endian);
    uint64_t length, id_offset, id;
    bool wide;

    cursor_seek(&cursor, offset);
    length = cursor_u32(&cursor);
    wide = length == UINT32_MAX;
    if (wide)
        length = cursor_u64(&cursor);
    id_offset = cursor_offset(&cursor);
    header->body = cursor_slice(&cursor, length);
    header->next = cursor_offset(&cursor);
    id = cursor_word(&header->body, wide && !table->is_eh ? 8 : 4);
    header->is_cie = id == (table->is_eh ? 0 : wide ? UINT64_MAX : UINT32_MAX);
    header->cie = table->is_eh ? id_offset - id : id;
    return !cursor.failed && !header->body.failed;
}

static void read_augmentation(const char *augmentation, struct cursor data, struct cfi_entry *entry)
{
    for (; *augmentation; augmentation++) {
        if (*augmentation == 'R')
            entry->address_encoding = cursor_u8(&data);
        else if (*augmentation == 'L')
            cursor_u8(&data);
        else if (*augmentation == 'P')
            read_number(entry->table, &data, cursor_u8(&data) & ENCODING_FORMAT);
        else if (*augmentation == 'S')
            entry->signal = true;
    }
}

static bool read_cie(const struct cfi_table *table, uint64_t offset, struct cfi_entry *entry)
{
    struct cfi_header header;
    struct cursor *body = &header.body;
    const char *augmentation;
    unsigned version;

    if (!read_header(table, offset, &header) || !header.is_cie)
        return false;
    *entry = (struct cfi_entry){.table = table};
    version = cursor_u8(body);
    augmentation = cursor_string(body);
    if (version >= 4)
        cursor_take(body, 2); /* The sizes of an address and of a segment. */
    entry->code_factor = cursor_uleb(body);
    entry->data_factor = cursor_sleb(body);
    entry->return_column = version == 1 ? cursor_u8(body) : cursor_uleb(body);
    entry->has_augmentation = *augmentation == 'z';
    if (entry->has_augmentation)
        read_augmentation(augmentation + 1, cursor_slice(body, cursor_uleb(body)), entry);
    else if (strcmp(augmentation, "S") == 0)
        entry->signal = true;
    else if (*augmentation)
        return false;
    entry->initial_program = *body;
    return !body->failed && version >= 1 && version <= 4;
}

/* `entry` holds its CIE. */
static bool read_fde(struct cursor body, struct cfi_entry *entry)
{
    const struct cfi_table *table = entry->table;

    entry->range.start = cfi_read_address(table, &body, entry->address_encoding);
    entry->range.end =
        entry->range.start + read_number(table, &body, entry->address_encoding & ENCODING_FORMAT);
    if (entry->has_augmentation)
        cursor_take(&body, cursor_uleb(&body));
    entry->program = body;
    return !body.failed && entry->range.start < entry->range.end;
}

/* Linkers leave the FDEs of discarded functions in .debug_frame, at address 0. gold adds each
 * function's offset in its section, so one object file's dead FDEs follow each other from 0
 * upwards, and may overlap real code. `*dropped_end` is the end of those seen so far, or 0. An FDE
 * that starts within them counts only if a symbol has just its range. */
static bool is_dropped(struct code *code, const struct cfi_entry *entry, uint64_t *dropped_end)
{
    uint64_t start = code_strip_mode(code, entry->range.start);
    uint64_t linked_start = start - entry->table->shift;
    uint64_t size = entry->range.end - entry->range.start;

    if (code->word_size == 4)
        linked_start = (uint32_t)linked_start;
    if (linked_start) {
        if (!*dropped_end || linked_start > *dropped_end + FUNCTION_ALIGNMENT_MAX)
            return false;

        const struct symbol *symbol = object_symbol(code->object, start);

        if (symbol && symbol->start == start && symbol->size == size)
            return false;
    }
    if (!entry->table->is_eh && linked_start + size > *dropped_end)
        *dropped_end = linked_start + size;
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    const struct fde_start *a = left, *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

static void build_index(struct code *code, struct cfi_section *section)
{
    struct cfi_header header;
    struct cfi_entry entry;
    uint64_t cie = 0, dropped_end = 0;
    bool has_cie = false;

    for (uint64_t at = 0; read_header(&section->table, at, &header); at = header.next) {
        if (header.is_cie)
            continue;
        if (!has_cie || header.cie != cie) {
            has_cie = read_cie(&section->table, header.cie, &entry);
            dropped_end = 0; /* Each object file brought its own CIE. */
        }
        cie = header.cie;
        if (has_cie && read_fde(header.body, &entry) && !is_dropped(code, &entry, &dropped_end))
            vec_push(&section->index, (struct fde_start){entry.range.start, at});
    }
    vec_sort(&section->index, compare_starts);
}

/* Without section headers, .eh_frame_hdr says where the table starts, and a zero ends it. */
static struct image_range eh_frame_by_segment(const struct code *code, struct cfi_table header)
{
    struct cursor cursor;
    unsigned encoding;
    uint64_t address;

    header.range = code_find_segment(code, PT_GNU_EH_FRAME);
    if (!header.range.size)
        return header.range;
    cursor = cursor_over(header.range.bytes, header.range.size, header.big_endian);
    cursor_u8(&cursor);
    encoding = cursor_u8(&cursor);
    cursor_take(&cursor, 2);
    address = cfi_read_address(&header, &cursor, encoding);
    return cursor.failed ? (struct image_range){0} : code_range_from(code, address);
}

/* The linker has made the same index in .eh_frame_hdr, which spares reading and sorting all FDEs.
 * False unless it has the usual form, and is of this section. */
static bool copy_linkers_index(const struct code *code, struct cfi_section *section)
{
    /* The version and the encodings: sdata4 from itself, udata4, and sdata4 from the header. */
    static const uint8_t usual[] = {1, 0x1b, 0x03, 0x3b};
    const struct image_range header = code_find_segment(code, PT_GNU_EH_FRAME);
    const struct image_range frames = section->table.range;
    struct cursor in = cursor_over(header.bytes, header.size, section->table.big_endian);
    const uint8_t *form = cursor_take(&in, sizeof usual);
    uint64_t frames_address = header.address + sizeof usual + (int32_t)cursor_u32(&in);
    uint64_t count = cursor_u32(&in);

    if (in.failed || memcmp(form, usual, sizeof usual) != 0 || frames_address != frames.address ||
        section->table.shift || !count || count > cursor_left(&in) / 8)
        return false;
    vec_reserve(&section->index, count);
    for (uint64_t before = 0; count--; before = vec_last(&section->index)->start) {
        uint64_t start = header.address + (int32_t)cursor_u32(&in);
        uint64_t offset = header.address + (int32_t)cursor_u32(&in) - frames.address;

        if (start <= before || offset >= frames.size) {
            section->index.count = 0;
            return false;
        }
        vec_push(&section->index, (struct fde_start){start, offset});
    }
    return true;
}

static void load_section(struct code *code, unsigned which, struct cfi_section *section)
{
    const struct image *image =
        which == DEBUG_FILE_FRAME ? object_debug_image(code->object) : code->image;
    struct cfi_table *table = &section->table;

    section->loaded = true;
    table->is_eh = which == EH_FRAME;
    table->big_endian = code->image->big_endian;
    table->word_size = code->word_size;
    table->shift = image ? image->shift : 0;
    if (image && image_section(image, table->is_eh ? ".eh_frame" : ".debug_frame", &table->range)) {
        if (!table->is_eh || !copy_linkers_index(code, section))
            build_index(code, section);
    } else if (table->is_eh) {
        table->range = eh_frame_by_segment(code, *table);
        build_index(code, section);
    }
}

static bool find_in(const struct cfi_section *section, uint64_t address, struct cfi_entry *entry)
{
    size_t rank = vec_rank(&section->index, address);
    struct cfi_header header;

    return rank && read_header(&section->table, section->index.items[rank - 1].offset, &header) &&
           read_cie(&section->table, header.cie, entry) && read_fde(header.body, entry) &&
           address < entry->range.end;
}

bool cfi_find(struct code *code, uint64_t address, struct cfi_entry *entry)
{
    if (!code->cfi)
        code->cfi = memory_alloc(1, sizeof *code->cfi);
    for (unsigned i = 0; i < CFI_SECTIONS; i++) {
        struct cfi_section *section = &code->cfi->sections[i];

        if (!section->loaded)
            load_section(code, i, section);
        /* An FDE's start may have the mode bit. With it set here too, that start isn't above the
         * address. */
        if (find_in(section, address | code->cpu->has_mode_bit, entry))
            return true;
    }
    return false;
}

void cfi_destroy(struct cfi *cfi)
{
    for (unsigned i = 0; cfi && i < CFI_SECTIONS; i++)
        vec_deinit(&cfi->sections[i].index);
    free(cfi);
}
