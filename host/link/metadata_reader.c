#include "host/link/metadata_reader.h"

#include <stdio.h>

#include "shared/jit_function.h"
#include "shared/stream/messages.h"

enum { VDSO_MAX = 1 << 20, FORMAT_MAX = 1 << 16, NOTICES_MAX = 100 };

void metadata_reader_deinit(struct metadata_reader *reader)
{
    table_deinit(&reader->seen);
    for (unsigned i = 0; i < STREAM_EVENTS_MAX; i++)
        vec_deinit(&reader->formats[i].text);
}

static const char *keep_text(struct recording *recording, const char *text)
{
    return recording_text(recording, text, strlen(text));
}

static void take_system(struct recording *recording, struct cursor *in)
{
    struct system_fact system = system_fact_take(in);
    char version[64];

    recording->big_endian = system.big_endian;
    recording->word_size = system.word_size == 8 ? 8 : 4;
    recording->page_size = system.page_size;
    recording->cpus_online = system.cpus_online;
    recording->cpus_available = system.cpus_available;
    recording->memory_kb = system.memory_kb;
    recording_set_arch(recording, keep_text(recording, system.machine));
    recording->os_release = keep_text(recording, system.release);
    recording->hostname = keep_text(recording, system.hostname);
    snprintf(version, sizeof version, "ptarget %s", system.agent_version);
    recording->recorder_version = keep_text(recording, version);
}

static void take_event(struct recording *recording, struct cursor *in, struct codec *codec)
{
    struct event_fact fact = event_fact_take(in);
    struct event *event = NULL;
    struct error ignored;

    if (!in->failed && recording->events.count < STREAM_EVENTS_MAX &&
        fact.sp_register < USER_REGISTERS_MAX && fact.leader <= recording->events.count)
        event = recording_add_event(recording, in->at, cursor_left(in), fact.name, &ignored);
    if (!event) {
        cursor_fail(in);
        return;
    }
    event->leader = recording->events.items[fact.leader]->leader;
    event->lean = fact.is_lean;
    codec->layouts[event->index] = (struct sample_layout){
        event->attr.sample_type, event->attr.read_format, event->attr.sample_regs_user,
        fact.sp_register,        fact.is_clock,           .lean = fact.is_lean};
}

static void take_ids(struct recording *recording, struct cursor *in, struct id_fact *last)
{
    while (cursor_left(in)) {
        *last = id_fact_take(in, last);
        if (last->event < recording->events.count)
            recording_add_id(recording, recording->events.items[last->event], last->id);
    }
}

bool metadata_reader_take_facts(struct metadata_reader *reader, struct cursor facts,
                                struct codec *codec, struct error *error)
{
    struct recording *recording = reader->recording;
    struct id_fact last_id = {0};

    while (cursor_left(&facts)) {
        bool first = !cursor_offset(&facts);
        unsigned type = cursor_u8(&facts);
        struct cursor in = cursor_slice(&facts, cursor_u16(&facts));

        if (type == FACT_SYSTEM && first)
            take_system(recording, &in);
        else if (type == FACT_ARGUMENT)
            vec_push(&recording->command_line, keep_text(recording, cursor_string(&in)));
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
    struct build_id_message message = build_id_message_take(in);

    if (!in->failed)
        list_build_id(reader,
                      (struct recorded_file){keep_text(reader->recording, message.path),
                                             message.build_id, .kernel = message.is_kernel});
}

/* `own_path` is the agent's path to the file, or empty if that is the same. */
static void keep_request(struct recording *recording, const struct identity_message *message,
                         struct cursor own_path, struct stamped_file *file)
{
    struct buffer request = {0};

    buffer_add_int(&request, message->ticket, TICKET_SIZE, false);
    if (cursor_left(&own_path))
        buffer_add(&request, own_path.at, cursor_left(&own_path));
    else
        buffer_add_text(&request, message->path);
    if (request.count > TICKET_SIZE && request.count <= FILE_REQUEST_MAX) {
        file->request = arena_copy(&recording->arena, request.items, request.count);
        file->request_size = request.count;
    }
    vec_deinit(&request);
}

static void take_identity(struct metadata_reader *reader, struct cursor *in)
{
    struct recording *recording = reader->recording;
    struct identity_message message = identity_message_take(in);
    struct stamped_file file = {.stamp = message.stamp, .identity = message.identity};

    if (in->failed)
        return;
    file.path = keep_text(recording, message.path);
    if (message.has_ticket)
        keep_request(recording, &message, *in, &file);
    vec_push(&recording->stamped_files, file);
    list_build_id(reader, (struct recorded_file){file.path, file.identity.build_id,
                                                 .kernel = *message.path == '['});
}

static void take_kernel_symbol(struct recording *recording, struct cursor *in)
{
    struct kernel_symbol symbol = kernel_symbol_message_take(in);

    if (in->failed)
        return;
    symbol.module = keep_text(recording, symbol.module);
    symbol.name = keep_text(recording, symbol.name);
    vec_push(&recording->kernel_symbols, symbol);
}

/* One that is sent again has other times. A live view has to tell that by itself, since a list of
 * all that was seen would grow without end. */
static bool take_jit_function(struct metadata_reader *reader, struct cursor *in)
{
    struct recording *recording = reader->recording;
    struct jit_function function = jit_function_take(in);
    uint64_t key = hash_mix(hash_mix(MESSAGE_JIT_FUNCTION, function.process), function.serial);

    if (in->failed || (!recording->jit_bytes_dropped && table_put(&reader->seen, key, reader)))
        return false;
    buffer_add(&recording->jit_functions, in->start, cursor_offset(in));
    return true;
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
    struct format_message message = format_message_take(in);
    struct received_format *format = &reader->formats[message.event % STREAM_EVENTS_MAX];

    if (!take_piece(&format->text, message.offset, in, FORMAT_MAX))
        return false;
    if (!message.offset) {
        format->index = recording->tracepoint_formats.count;
        vec_push(&recording->tracepoint_systems, keep_text(recording, message.system));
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

    if (type == MESSAGE_VDSO || type == MESSAGE_COMPAT_VDSO) {
        uint64_t offset = vdso_message_take(&body);

        return take_piece(type == MESSAGE_VDSO ? &recording->vdso : &recording->compat_vdso, offset,
                          &body, VDSO_MAX);
    }
    if (type == MESSAGE_TRACEPOINT_FORMAT)
        return take_format(reader, &body);
    if (type == MESSAGE_JIT_FUNCTION)
        return take_jit_function(reader, &body);
    if (table_put(&reader->seen, key, reader))
        return false;
    if (type == MESSAGE_BUILD_ID)
        take_build_id(reader, &body);
    else if (type == MESSAGE_IDENTITY)
        take_identity(reader, &body);
    else if (type == MESSAGE_KERNEL_SYMBOL)
        take_kernel_symbol(recording, &body);
    else if (type == MESSAGE_NOTICE && recording->notices.count < NOTICES_MAX)
        vec_push(&recording->notices, keep_text(recording, cursor_string(&body)));
    else
        return false;
    return true;
}
