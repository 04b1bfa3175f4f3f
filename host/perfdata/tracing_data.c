/* The head of a trace-cmd file, of which perf.data uses only the formats of the events. */
#include "host/perfdata/sections.h"

static const char magic[] = "\027\010\104tracing";

enum { MAGIC_SIZE = sizeof magic - 1, PAGE_SIZE_MAX = 256 << 10 };

static void take_formats(struct recording *recording, struct cursor *in, const char *system)
{
    system = recording_text(recording, system, strlen(system));
    for (uint32_t count = cursor_u32(in); count && !in->failed; count--) {
        uint64_t size = cursor_u64(in);
        const uint8_t *text = cursor_take(in, size);

        if (text && size) {
            vec_push(&recording->tracepoint_systems, system);
            vec_push(&recording->tracepoint_formats, arena_copy(&recording->arena, text, size));
        }
    }
}

void tracing_data_read(struct recording *recording, struct cursor *in)
{
    const uint8_t *start = cursor_take(in, MAGIC_SIZE);

    if (!start || memcmp(start, magic, MAGIC_SIZE) != 0) {
        cursor_fail(in);
        return;
    }
    cursor_string(in); /* The version. */
    in->big_endian = cursor_u8(in);

    uint8_t word_size = cursor_u8(in);

    if (!recording->word_size && (word_size == 4 || word_size == 8))
        recording->word_size = word_size;

    uint32_t page_size = cursor_u32(in);

    if (!recording->page_size && page_size >= USUAL_PAGE_SIZE && page_size <= PAGE_SIZE_MAX &&
        !(page_size & (page_size - 1)))
        recording->page_size = page_size;
    for (int header = 0; header < 2; header++) {
        cursor_string(in);
        cursor_take(in, cursor_u64(in));
    }
    take_formats(recording, in, "ftrace");
    for (uint32_t systems = cursor_u32(in); systems && !in->failed; systems--)
        take_formats(recording, in, cursor_string(in));
}

static void put_name(struct buffer *out, const char *name)
{
    buffer_add(out, name, strlen(name) + 1);
}

static void put_file(struct buffer *out, const char *text, bool big_endian)
{
    buffer_add_int(out, strlen(text), 8, big_endian);
    buffer_add_text(out, text);
}

void tracing_data_write(const struct recording *recording, struct buffer *out)
{
    bool big = recording->big_endian;

    if (!recording->tracepoint_formats.count)
        return;
    buffer_add(out, magic, MAGIC_SIZE);
    put_name(out, "0.6");
    buffer_add_int(out, big, 1, big);
    buffer_add_int(out, recording->word_size ? recording->word_size : 8, 1, big);
    buffer_add_int(out, recording->page_size ? recording->page_size : USUAL_PAGE_SIZE, 4, big);
    /* These two describe ftrace's own ring buffer, which samples don't pass through. perf takes
     * an empty one for a failed read, and parses the first. */
    put_name(out, "header_page");
    put_file(out,
             "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
             "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
             "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
             "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n",
             big);
    put_name(out, "header_event");
    put_file(out, "\n", big);
    buffer_add_int(out, 0, 4, big);
    /* A system may be listed many times, so each format gets an entry of its own. */
    buffer_add_int(out, recording->tracepoint_formats.count, 4, big);
    for (size_t i = 0; i < recording->tracepoint_formats.count; i++) {
        put_name(out, recording->tracepoint_systems.items[i]);
        buffer_add_int(out, 1, 4, big);
        put_file(out, recording->tracepoint_formats.items[i], big);
    }
    buffer_add_int(out, 0, 4, big); /* No kallsyms, */
    buffer_add_int(out, 0, 4, big); /* no printk formats */
    put_file(out, "", big);         /* and no saved command names. */
}
