/* The facts and messages of sender.h, laid out as docs/stream.md says. */
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "target/files.h"
#include "target/link/encoder.h"
#include "target/link/fetch.h"
#include "target/link/message_log.h"
#include "target/link/sender.h"
#include "target/link/transport.h"
#include "target/native_cpu.h"

enum { ARGUMENTS_BYTES = 2048, NAME_BYTES = 256 };

static uint8_t *put_text(uint8_t *at, const char *text)
{
    at = mempcpy(at, text, strnlen(text, NAME_BYTES - 1));
    *at = 0;
    return at + 1;
}

void sender_system(char *const *command_line, unsigned cpus_online, unsigned cpus_available)
{
    uint8_t fields[2 + 4 * VARINT_MAX + 4 * NAME_BYTES] = {NATIVE_BIG_ENDIAN, sizeof(long)};
    uint8_t *end = varint_put(fields + 2, (unsigned)getpagesize());
    struct utsname system;
    struct sysinfo memory;

    uname(&system);
    sysinfo(&memory);
    end = varint_put(varint_put(end, cpus_online), cpus_available);
    end = varint_put(end, (uint64_t)memory.totalram * memory.mem_unit >> 10);
    end = put_text(put_text(end, system.machine), system.release);
    end = put_text(put_text(end, system.nodename), VERSION);
    message_log_add(FACT_SYSTEM, fields, (size_t)(end - fields), "", 0);
    for (; *command_line && message_log.size < ARGUMENTS_BYTES; command_line++)
        message_log_add(FACT_ARGUMENT, *command_line, strnlen(*command_line, ARGUMENTS_BYTES), "",
                        1);
}

void sender_event(const char *name, const struct perf_event_attr *attr, unsigned leader, bool lean)
{
    struct codec *codec = &encoder.packer.codec;
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
    /* An agent for ARM may run on a 64-bit kernel. */
    bool is_aarch64 = native_cpu.is_arm && attr->sample_regs_user >> PERF_REG_ARM64_SP;
    uint8_t fields[3 + NAME_BYTES] = {
        (uint8_t)leader,
        (lean ? EVENT_LEAN : 0) | (is_clock ? EVENT_CLOCK : 0),
        is_aarch64 ? PERF_REG_ARM64_SP : native_cpu.sp,
    };

    if (!codec->event_count)
        encoder.first_event = attr;
    if (attr->sample_stack_user)
        encoder.filter.cpu =
            (struct lean_cpu){is_aarch64 ? PERF_REG_ARM64_PC : native_cpu.pc, native_cpu.is_arm};
    codec->layouts[codec->event_count++] = (struct sample_layout){
        attr->sample_type, attr->read_format, attr->sample_regs_user, fields[2], is_clock, lean};
    message_log_add(FACT_EVENT, fields, (size_t)(put_text(fields + 3, name) - fields), attr,
                    attr->size);
}

void sender_event_id(unsigned event, uint64_t id)
{
    static uint64_t last;
    uint8_t fields[1 + VARINT_MAX] = {(uint8_t)event};

    message_log_extend(FACT_IDS, fields,
                       (size_t)(varint_put(fields + 1, zigzag_encode(id - last)) - fields));
    last = id;
}

/* The flight recorder sends these with each dump, as the segment that they came in may be gone. */
static void send_metadata(enum message_type type, const uint8_t *fields, const uint8_t *end,
                          const void *tail, size_t tail_size)
{
    if (!encoder.overwrite || !message_log.facts_size ||
        !message_log_add(type, fields, (size_t)(end - fields), tail, tail_size))
        encoder_message(type, fields, (size_t)(end - fields), tail, tail_size);
}

void sender_build_id(const char *path, const struct build_id *build_id, bool kernel)
{
    uint8_t fields[2 + BUILD_ID_MAX] = {kernel, build_id->size};
    uint8_t *end = mempcpy(fields + 2, build_id->bytes, build_id->size);

    send_metadata(MESSAGE_BUILD_ID, fields, end, path, strlen(path) + 1);
}

void sender_file(const struct sent_file *file)
{
    uint8_t fields[VARINT_MAX + IDENTITY_BYTES_MAX + PATH_SIZE + TICKET_SIZE];
    uint8_t *end = identity_put(varint_put(fields, file->stamp), &file->identity);
    const char *own_path = "";

    end = (uint8_t *)stpcpy((char *)end, file->path) + 1;
    /* A ticket is of no use without a way back. */
    if (file->own_path && transport.two_way && !file->identity.is_gone) {
        bytes_store(end, fetch_ticket(file->own_path, &file->status), TICKET_SIZE, false);
        end += TICKET_SIZE;
        own_path = strcmp(file->own_path, file->path) != 0 ? file->own_path : "";
    }
    send_metadata(MESSAGE_IDENTITY, fields, end, own_path, strlen(own_path));
}

void sender_kernel_symbol(const struct kernel_symbol *symbol)
{
    uint8_t fields[2 * VARINT_MAX + 2 * NAME_BYTES], stamp[VARINT_MAX];
    uint8_t *end = varint_put(varint_put(fields, symbol->start), symbol->size);

    send_metadata(MESSAGE_KERNEL_SYMBOL, fields,
                  put_text(put_text(end, symbol->module), symbol->name), stamp,
                  symbol->stamp ? (size_t)(varint_put(stamp, symbol->stamp) - stamp) : 0);
}

void sender_vdso(size_t offset, const void *bytes, size_t size)
{
    uint8_t fields[VARINT_MAX];

    send_metadata(MESSAGE_VDSO, fields, varint_put(fields, offset), bytes, size);
}

void sender_tracepoint_format(unsigned event, const char *system, size_t offset, const char *text,
                              size_t size)
{
    uint8_t fields[1 + VARINT_MAX + NAME_BYTES] = {(uint8_t)event};

    send_metadata(MESSAGE_TRACEPOINT_FORMAT, fields,
                  put_text(varint_put(fields + 1, offset), system), text, size);
}

void sender_notice(const char *text)
{
    send_metadata(MESSAGE_NOTICE, message_log.bytes, message_log.bytes, text, strlen(text) + 1);
}
