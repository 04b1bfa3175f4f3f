/* The symbols that simpleperf and hiperf store in a recording, for the functions that were hit. */
#include "host/perfdata/sections.h"

enum { SIMPLEPERF_ELF_FILE = 2, SIMPLEPERF_DEX_FILE, SIMPLEPERF_SYMBOL_MAP };
enum { KERNEL_FUNCTION_MAX = 16 << 10 };

/* The numbers of the fields in simpleperf's protocol buffers. */
enum { FILE_PATH = 1, FILE_TYPE, FILE_ADDRESS, FILE_SYMBOL, FILE_ELF = 6 };
enum { SYMBOL_START = 1, SYMBOL_SIZE, SYMBOL_NAME };
enum { ELF_OFFSET = 1 };

static struct embedded_file begin_file(const struct recording *recording)
{
    return (struct embedded_file){.path = "", .first_symbol = recording->embedded_symbols.count};
}

static void add_symbol(struct recording *recording, uint64_t start, uint64_t size, const char *name)
{
    if (recording->cpu->records_mode_bit)
        start -= start % 2;
    if (*name)
        vec_push(&recording->embedded_symbols,
                 (struct kernel_symbol){start, size, name, "", STAMP_NONE});
}

/* hiperf gives them no size, but they are in order, and every one that was hit is there. */
static void add_kernel_symbols(struct recording *recording, size_t first)
{
    const struct kernel_symbol *symbols = recording->embedded_symbols.items;
    size_t count = recording->embedded_symbols.count;

    for (size_t i = first; i < count; i++) {
        struct kernel_symbol symbol = symbols[i];
        uint64_t room = i + 1 < count ? symbols[i + 1].start - symbol.start : UINT64_MAX;

        if (!symbol.size)
            symbol.size = room < KERNEL_FUNCTION_MAX ? room : KERNEL_FUNCTION_MAX;
        vec_push(&recording->kernel_symbols, symbol);
    }
}

/* `whole` is false for an entry that was damaged, whose symbols might be misplaced. */
static void end_file(struct recording *recording, struct embedded_file file, bool whole)
{
    file.symbol_count = recording->embedded_symbols.count - file.first_symbol;
    if (!whole || !file.symbol_count)
        return;
    if (strcmp(file.path, "[kernel.kallsyms]") != 0)
        vec_push(&recording->embedded_files, file);
    else
        add_kernel_symbols(recording, file.first_symbol);
}

static void end_simpleperf_file(struct recording *recording, struct embedded_file file,
                                uint64_t type, bool whole)
{
    if (type == SIMPLEPERF_DEX_FILE) {
        file.layout = EMBEDDED_AT_OFFSET;
        file.address = file.offset = 0;
    } else if (type == SIMPLEPERF_SYMBOL_MAP || strstr(file.path, "_jit_app_cache:") ||
               strstr(file.path, "_jit_zygote_cache:")) {
        file.layout = EMBEDDED_IN_MEMORY;
    } else if (file.offset == UINT64_MAX) {
        file.layout = EMBEDDED_AT_START;
    }
    end_file(recording, file, whole);
}

void embedded_read_simpleperf(struct recording *recording, struct cursor *in)
{
    while (cursor_left(in)) {
        struct cursor entry = cursor_slice(in, cursor_u32(in));
        struct embedded_file file = begin_file(recording);

        file.path = section_text(recording, &entry);

        uint32_t type = cursor_u32(&entry);

        file.address = cursor_u64(&entry);
        for (uint32_t count = cursor_u32(&entry); count && !entry.failed; count--) {
            uint64_t start = cursor_u64(&entry);
            uint32_t size = cursor_u32(&entry);

            add_symbol(recording, start, size, section_text(recording, &entry));
        }
        /* The first versions end here. */
        file.offset =
            type == SIMPLEPERF_ELF_FILE && cursor_left(&entry) ? cursor_u64(&entry) : UINT64_MAX;
        end_simpleperf_file(recording, file, type, !entry.failed);
    }
}

struct protobuf_field {
    uint64_t number, value;
    struct cursor bytes;
};

/* These messages hold only varints and runs of bytes. */
static bool take_field(struct cursor *in, struct protobuf_field *field)
{
    if (!cursor_left(in))
        return false;

    uint64_t tag = cursor_uleb(in);

    field->number = tag >> 3;
    field->value = cursor_uleb(in);
    field->bytes = cursor_slice(in, (tag & 7) == 2 ? field->value : 0);
    if (tag & 5)
        cursor_fail(in);
    return !in->failed;
}

static struct protobuf_field find_field(struct cursor message, uint64_t number)
{
    struct protobuf_field field;

    while (take_field(&message, &field))
        if (field.number == number)
            return field;
    return (struct protobuf_field){.bytes = cursor_over(NULL, 0, false)};
}

static const char *text_of(struct recording *recording, struct protobuf_field field)
{
    return recording_text(recording, field.bytes.at, cursor_left(&field.bytes));
}

void embedded_read_simpleperf2(struct recording *recording, struct cursor *in)
{
    while (cursor_left(in)) {
        struct cursor entry = cursor_slice(in, cursor_u32(in));
        struct embedded_file file = begin_file(recording);
        uint64_t type = find_field(entry, FILE_TYPE).value;

        file.path = text_of(recording, find_field(entry, FILE_PATH));
        file.address = find_field(entry, FILE_ADDRESS).value;
        file.offset = find_field(find_field(entry, FILE_ELF).bytes, ELF_OFFSET).value;
        for (struct protobuf_field field; take_field(&entry, &field);)
            if (field.number == FILE_SYMBOL)
                add_symbol(recording, find_field(field.bytes, SYMBOL_START).value,
                           find_field(field.bytes, SYMBOL_SIZE).value,
                           text_of(recording, find_field(field.bytes, SYMBOL_NAME)));
        end_simpleperf_file(recording, file, type, !entry.failed);
    }
}

void embedded_read_hiperf(struct recording *recording, struct cursor *in)
{
    for (uint32_t files = cursor_u32(in); files && !in->failed; files--) {
        struct embedded_file file = begin_file(recording);

        file.path = section_string(recording, in);
        cursor_u32(in); /* Its type. */
        file.address = cursor_u64(in);
        file.offset = cursor_u64(in);
        cursor_take(in, cursor_u32(in)); /* Its build-id, as text. */
        for (uint32_t count = cursor_u32(in); count && !in->failed; count--) {
            uint64_t start = cursor_u64(in);
            uint32_t size = cursor_u32(in);

            add_symbol(recording, start, size, section_string(recording, in));
        }
        end_file(recording, file, !in->failed);
    }
}
