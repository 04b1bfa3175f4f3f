#include "shared/stream/messages.h"

_Static_assert(4 * MESSAGE_NAME_MAX <= MESSAGE_PATH_MAX, "the system's fact must fit");

static uint8_t *put_text(uint8_t *at, const char *text, size_t most)
{
    at = mempcpy(at, text, strnlen(text, most - 1));
    *at = 0;
    return at + 1;
}

static uint8_t *put_name(uint8_t *at, const char *name)
{
    return put_text(at, name, MESSAGE_NAME_MAX);
}

uint8_t *system_fact_put(uint8_t *at, const struct system_fact *system)
{
    *at++ = system->big_endian;
    *at++ = system->word_size;
    at = varint_put(at, system->page_size);
    at = varint_put(at, system->cpus_online);
    at = varint_put(at, system->cpus_available);
    at = varint_put(at, system->memory_kb);
    at = put_name(at, system->machine);
    at = put_name(at, system->release);
    at = put_name(at, system->hostname);
    return put_name(at, system->agent_version);
}

struct system_fact system_fact_take(struct cursor *in)
{
    struct system_fact system;

    system.big_endian = cursor_u8(in);
    system.word_size = cursor_u8(in);
    system.page_size = (unsigned)cursor_uleb(in);
    system.cpus_online = (unsigned)cursor_uleb(in);
    system.cpus_available = (unsigned)cursor_uleb(in);
    system.memory_kb = cursor_uleb(in);
    system.machine = cursor_string(in);
    system.release = cursor_string(in);
    system.hostname = cursor_string(in);
    system.agent_version = cursor_string(in);
    return system;
}

uint8_t *event_fact_put(uint8_t *at, const struct event_fact *event)
{
    *at++ = event->leader;
    *at++ = (event->is_lean ? EVENT_LEAN : 0) | (event->is_clock ? EVENT_CLOCK : 0);
    *at++ = event->sp_register;
    return put_name(at, event->name);
}

struct event_fact event_fact_take(struct cursor *in)
{
    struct event_fact event = {.leader = cursor_u8(in)};
    unsigned flags = cursor_u8(in);

    event.is_lean = flags & EVENT_LEAN;
    event.is_clock = flags & EVENT_CLOCK;
    event.sp_register = cursor_u8(in);
    event.name = cursor_string(in);
    return event;
}

uint8_t *id_fact_put(uint8_t *at, const struct id_fact *id, const struct id_fact *before)
{
    *at++ = id->event;
    return varint_put(at, zigzag_encode(id->id - before->id));
}

struct id_fact id_fact_take(struct cursor *in, const struct id_fact *before)
{
    struct id_fact id = {.event = cursor_u8(in)};

    id.id = before->id + zigzag_decode(cursor_uleb(in));
    return id;
}

uint8_t *counts_message_put(uint8_t *at, const struct counts_message *message)
{
    if (message->is_done)
        *at++ = message->exit_status;
    for (unsigned i = 0; i < STREAM_COUNTS; i++)
        at = varint_put(at, message->counts[i]);
    return at;
}

struct counts_message counts_message_take(struct cursor *in, bool is_done)
{
    struct counts_message message = {.is_done = is_done};

    if (is_done)
        message.exit_status = cursor_u8(in);
    for (unsigned i = 0; i < STREAM_COUNTS; i++)
        message.counts[i] = cursor_uleb(in);
    return message;
}

uint8_t *build_id_message_put(uint8_t *at, const struct build_id_message *message)
{
    *at++ = message->is_kernel;
    *at++ = message->build_id.size;
    at = mempcpy(at, message->build_id.bytes, message->build_id.size);
    return put_text(at, message->path, MESSAGE_PATH_MAX);
}

struct build_id_message build_id_message_take(struct cursor *in)
{
    struct build_id_message message = {.is_kernel = cursor_u8(in)};
    uint8_t size = cursor_u8(in);
    const uint8_t *bytes = cursor_take(in, size);

    if (size > BUILD_ID_MAX)
        cursor_fail(in);
    if (!in->failed) {
        message.build_id.size = size;
        memcpy(message.build_id.bytes, bytes, size);
    }
    message.path = cursor_string(in);
    return message;
}

uint8_t *identity_message_put(uint8_t *at, const struct identity_message *message)
{
    at = varint_put(at, message->stamp);
    at = identity_put(at, &message->identity);
    at = put_text(at, message->path, MESSAGE_PATH_MAX);
    if (!message->has_ticket)
        return at;
    bytes_store(at, message->ticket, TICKET_SIZE, false);
    return at + TICKET_SIZE;
}

struct identity_message identity_message_take(struct cursor *in)
{
    struct identity_message message = {.stamp = (uint32_t)cursor_uleb(in)};

    message.identity = identity_take(in);
    message.path = cursor_string(in);
    message.has_ticket = cursor_left(in) >= TICKET_SIZE;
    if (message.has_ticket)
        message.ticket = cursor_u64(in);
    return message;
}

uint8_t *kernel_symbol_message_put(uint8_t *at, const struct kernel_symbol *symbol)
{
    at = varint_put(at, symbol->start);
    at = varint_put(at, symbol->size);
    at = put_name(at, symbol->module);
    at = put_name(at, symbol->name);
    return symbol->stamp == STAMP_NONE ? at : varint_put(at, symbol->stamp);
}

struct kernel_symbol kernel_symbol_message_take(struct cursor *in)
{
    struct kernel_symbol symbol = {.start = cursor_uleb(in)};

    symbol.size = cursor_uleb(in);
    symbol.module = cursor_string(in);
    symbol.name = cursor_string(in);
    symbol.stamp = cursor_left(in) ? (uint32_t)cursor_uleb(in) : STAMP_NONE;
    return symbol;
}

uint8_t *vdso_message_put(uint8_t *at, uint64_t offset)
{
    return varint_put(at, offset);
}

uint64_t vdso_message_take(struct cursor *in)
{
    return cursor_uleb(in);
}

uint8_t *format_message_put(uint8_t *at, const struct format_message *message)
{
    *at++ = message->event;
    at = varint_put(at, message->offset);
    return put_name(at, message->system);
}

struct format_message format_message_take(struct cursor *in)
{
    struct format_message message = {.event = cursor_u8(in)};

    message.offset = cursor_uleb(in);
    message.system = cursor_string(in);
    return message;
}

uint8_t *file_message_put(uint8_t *at, const struct file_message *message)
{
    at = varint_put(at, message->request);
    at = varint_put(at, message->size);
    at = varint_put(at, message->offset);
    *at++ = message->has_failed;
    return at;
}

struct file_message file_message_take(struct cursor *in)
{
    struct file_message message = {.request = cursor_uleb(in)};

    message.size = cursor_uleb(in);
    message.offset = cursor_uleb(in);
    message.has_failed = cursor_u8(in);
    return message;
}

uint8_t *changes_message_put(uint8_t *at, const struct changes_message *message)
{
    at = varint_put(at, message->epoch);
    return varint_put(at, message->unlisted_age);
}

struct changes_message changes_message_take(struct cursor *in)
{
    struct changes_message message = {.epoch = cursor_uleb(in)};

    message.unlisted_age = cursor_uleb(in);
    return message;
}

uint8_t *change_entry_put(uint8_t *at, const struct change_entry *entry)
{
    at = varint_put(at, entry->subject);
    return varint_put(at, entry->age);
}

struct change_entry change_entry_take(struct cursor *in)
{
    struct change_entry entry = {.subject = cursor_uleb(in)};

    entry.age = cursor_uleb(in);
    return entry;
}
