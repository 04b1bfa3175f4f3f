#include "host/link/metadata_reader.h"

#include <stdio.h>

enum { VDSO_MAX = 1 << 20, FORMAT_MAX = 1 << 16, NOTICES_MAX = 100 };

void metadata_reader_deinit(struct metadata_reader *reader)
{
    table_deinit(&reader->seen);
    for (unsigned i = 0; i < STREAM_EVENTS_MAX; i++)
        vec_deinit(&reader->formats[i].text);
}

static const char *take_text(struct recording *recording, struct cursor *in)
{
    const char *text = cursor_string(in);

    return recording_text(recording, text, strlen(text));
}

static void take_system(struct recording *recording, struct cursor *in)
{
    recording->big_endian = cursor_u8(in);
    recording->word_size = cursor_u8(in) == 8 ? 8 : 4;
    recording->page_size = (unsigned)cursor_uleb(in);
    recording->cpus_online = (unsigned)cursor_uleb(in);
    recording->cpus_available = (unsigned)cursor_uleb(in);
    recording->memory_kb = cursor_uleb(in);
    recording_set_arch(recording, take_text(recording, in));
    recording->os_release = take_text(recording, in);
    recording->hostname = take_text(recording, in);

    char version[64];

    snprintf(version, sizeof version, "ptarget %s", cursor_string(in));
    recording->recorder_version = recording_text(recording, version, sizeof version);
}

static void take_event(struct recording *recording, struct cursor *in, struct codec *codec)
{
    unsigned leader = cursor_u8(in);
    unsigned flags = cursor_u8(in);
    uint8_t sp_register = cursor_u8(in);
    const char *name = cursor_string(in);
    struct event *event = NULL;
    struct error ignored;

    if (!in->failed && recording->events.count < STREAM_EVENTS_MAX &&
        sp_register < USER_REGISTERS_MAX && leader <= recording->events.count)
        event = recording_add_event(recording, in->at, cursor_left(in), name, &ignored);
    if (!event) {
        cursor_fail(in);
        return;
    }
    event->leader = recording->events.items[leader]->leader;
    event->lean = flags & EVENT_LEAN;
    codec->layouts[event->index] =
        (struct sample_layout){event->attr.sample_type,      event->attr.read_format,
                               event->attr.sample_regs_user, sp_register,
                               flags & EVENT_CLOCK,          event->lean};
}

static void take_ids(struct recording *recording, struct cursor *in, uint64_t *last)
{
    while (cursor_left(in)) {
        unsigned event = cursor_u8(in);

        *last += zigzag_decode(cursor_uleb(in));
        if (event < recording->events.count)
            recording_add_id(recording, recording->events.items[event], *last);
    }
}

bool metadata_reader_take_facts(struct metadata_reader *reader, struct cursor facts,
                                struct codec *codec, struct error *error)
{
    struct recording *recording = reader->recording;
    uint64_t last_id = 0;

    while (cursor_left(&facts)) {
        bool first = !cursor_offset(&facts);
        unsigned type = cursor_u8(&facts);
        struct cursor in = cursor_slice(&facts, cursor_u16(&facts));

        if (type == FACT_SYSTEM && first)
            take_system(recording, &in);
        else if (type == FACT_ARGUMENT)
            vec_push(&recording->command_line, take_text(recording, &in));
        else if (type == FACT_EVENT)
            take_event(recording, &in, codec);
        else if (type == FACT_IDS)
            take_ids(recording, &in, &last_id);
        if (in.failed)
            cursor_fail(&facts);
    }
    codec->big_endian = recording->big_endian;
    codec->event_count = (unsigned)recording->events.count;
    return (!facts.failed && codec->event_count && recording->word_size) ||
           error_set(error, "the board's facts are malformed");
}

/* For readers that know a file only by its path. */
static void list_build_id(struct metadata_reader *reader, struct recorded_file file)
{
    uint64_t key = hash_mix(hash_bytes(file.path, strlen(file.path)),
                            hash_bytes(&file.build_id, sizeof file.build_id));

    if (file.build_id.size && !table_put(&reader->seen, key, reader))
        vec_push(&reader->recording->files, file);
}

static void take_build_id(struct metadata_reader *reader, struct cursor *in)
{
    struct recorded_file file = {.kernel = cursor_u8(in)};
    uint8_t size = cursor_u8(in);
    const uint8_t *bytes = cursor_take(in, size);

    file.path = take_text(reader->recording, in);
    if (in->failed || size > BUILD_ID_MAX)
        return;
    file.build_id.size = size;
    memcpy(file.build_id.bytes, bytes, size);
    list_build_id(reader, file);
}

static void take_identity(struct metadata_reader *reader, struct cursor *in)
{
    struct recording *recording = reader->recording;
    struct stamped_file file = {.stamp = (uint32_t)cursor_uleb(in)};
    struct buffer request = {0};

    file.identity = identity_take(in);

    const char *path = cursor_string(in);

    if (in->failed)
        return;
    file.path = recording_text(recording, path, strlen(path));
    /* A ticket follows, and then the agent's own path to the file unless it is the same. */
    buffer_add(&request, in->at, cursor_left(in));
    if (request.count == TICKET_SIZE)
        buffer_add_text(&request, path);
    if (request.count > TICKET_SIZE && request.count <= FETCH_REQUEST_MAX) {
        file.request = arena_copy(&recording->arena, request.items, request.count);
        file.request_size = request.count;
    }
    vec_deinit(&request);
    vec_push(&recording->stamped_files, file);
    list_build_id(
        reader, (struct recorded_file){file.path, file.identity.build_id, .kernel = *path == '['});
}

static void take_kernel_symbol(struct recording *recording, struct cursor *in)
{
    struct kernel_symbol symbol = {.start = cursor_uleb(in)};

    symbol.size = cursor_uleb(in);
    symbol.module = take_text(recording, in);
    symbol.name = take_text(recording, in);
    symbol.stamp = cursor_left(in) ? (uint32_t)cursor_uleb(in) : STAMP_NONE;
    if (!in->failed)
        vec_push(&recording->kernel_symbols, symbol);
}

/* A piece counts only if it follows the last one. */
static bool take_piece(struct buffer *whole, uint64_t offset, const struct cursor *in, size_t limit)
{
    if (in->failed || !cursor_left(in) || offset != whole->count ||
        offset + cursor_left(in) > limit)
        return false;
    buffer_add(whole, in->at, cursor_left(in));
    return true;
}

static bool take_format(struct metadata_reader *reader, struct cursor *in)
{
    struct recording *recording = reader->recording;
    struct received_format *format = &reader->formats[cursor_u8(in) % STREAM_EVENTS_MAX];
    uint64_t offset = cursor_uleb(in);
    const char *system = cursor_string(in);

    if (!take_piece(&format->text, offset, in, FORMAT_MAX))
        return false;
    if (!offset) {
        format->index = recording->tracepoint_formats.count;
        vec_push(&recording->tracepoint_systems, recording_text(recording, system, strlen(system)));
        vec_push(&recording->tracepoint_formats, NULL);
    }
    recording->tracepoint_formats.items[format->index] = buffer_text(&format->text);
    return true;
}

bool metadata_reader_take_message(struct metadata_reader *reader, enum message_type type,
                                  struct cursor body)
{
    struct recording *recording = reader->recording;
    uint64_t key = hash_mix(hash_bytes(body.at, cursor_left(&body)), type);

    if (type == MESSAGE_VDSO) {
        uint64_t offset = cursor_uleb(&body);

        return take_piece(&recording->vdso, offset, &body, VDSO_MAX);
    }
    if (type == MESSAGE_TRACEPOINT_FORMAT)
        return take_format(reader, &body);
    if (table_put(&reader->seen, key, reader))
        return false;
    if (type == MESSAGE_BUILD_ID)
        take_build_id(reader, &body);
    else if (type == MESSAGE_IDENTITY)
        take_identity(reader, &body);
    else if (type == MESSAGE_KERNEL_SYMBOL)
        take_kernel_symbol(recording, &body);
    else if (type == MESSAGE_NOTICE && recording->notices.count < NOTICES_MAX)
        vec_push(&recording->notices, take_text(recording, &body));
    else
        return false;
    return true;
}
