/* The facts and messages of sender.h: what goes into each, and when it is kept to be sent again. */
#include "shared/stream/messages.h"

#include <sys/param.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "shared/stream/dead_words.h"
#include "shared/stream/goroutine_frames.h"
#include "target/link/encoder.h"
#include "target/link/fetch.h"
#include "target/link/flight_recorder.h"
#include "target/link/message_log.h"
#include "target/link/retransmit.h"
#include "target/link/sender.h"
#include "target/link/transport.h"
#include "target/native_cpu.h"

enum { ARGUMENTS_BYTES = 2048, JIT_BURST_BYTES = 4096 };

/* The message that is being written. */
static uint8_t fields[MESSAGE_FIELDS_MAX];
/* The next JIT function may go on a busy link once that has carried this many bytes. */
static uint64_t next_jit_turn;

static void add_fact(enum fact_type type, const uint8_t *end, const void *tail, size_t tail_size)
{
    message_log_add(type, fields, (size_t)(end - fields), tail, tail_size);
}

void sender_system(char *const *command_line, unsigned cpus_online, unsigned cpus_available)
{
    struct utsname names;
    struct sysinfo memory;

    uname(&names);
    sysinfo(&memory);

    const struct system_fact system = {
        .big_endian = NATIVE_BIG_ENDIAN,
        .word_size = sizeof(long),
        .page_size = (unsigned)getpagesize(),
        .cpus_online = cpus_online,
        .cpus_available = cpus_available,
        .memory_kb = (uint64_t)memory.totalram * memory.mem_unit >> 10,
        .machine = names.machine,
        .release = names.release,
        .hostname = names.nodename,
        .agent_version = VERSION,
    };

    add_fact(FACT_SYSTEM, system_fact_put(fields, &system), "", 0);
    for (; *command_line && message_log.size < ARGUMENTS_BYTES; command_line++)
        message_log_add(FACT_ARGUMENT, *command_line, strnlen(*command_line, ARGUMENTS_BYTES), "",
                        1);
}

static void describe_cpu(struct lean_cpu *cpu, bool is_aarch64)
{
    cpu->pc_register = is_aarch64 ? PERF_REG_ARM64_PC : native_cpu.pc;
    cpu->is_arm = native_cpu.is_arm;
    cpu->chain_pointer = native_cpu.chain_pointer;
    if (native_cpu.is_x86 && HAS_REQUESTS) {
        cpu->drop_dead_words = dead_words_drop;
        cpu->mark_goroutine = goroutine_frames_mark;
    }
}

void sender_event(const char *name, const struct perf_event_attr *attr, unsigned leader, bool lean)
{
    struct codec *codec = &encoder.packer.codec;
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
    /* An agent for ARM may run on a 64-bit kernel. */
    bool is_aarch64 = native_cpu.is_arm && attr->sample_regs_user >> PERF_REG_ARM64_SP;
    const struct event_fact event = {
        .leader = (uint8_t)leader,
        .sp_register = is_aarch64 ? PERF_REG_ARM64_SP : native_cpu.sp,
        .is_lean = lean,
        .is_clock = is_clock,
        .name = name,
    };

    if (!codec->event_count) {
        encoder.first_event = attr;
        codec->rounds_times = true;
    }
    /* A clock's samples are far apart. Switches and other events may measure short times. */
    codec->rounds_times &= is_clock && !attr->context_switch;
    encoder.needs_vdso |= attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
    if (attr->sample_stack_user)
        describe_cpu(&encoder.code.filter.cpu, is_aarch64);
    codec->layouts[codec->event_count++] =
        (struct sample_layout){attr->sample_type, attr->read_format, attr->sample_regs_user,
                               event.sp_register, is_clock,          .lean = lean};
    add_fact(FACT_EVENT, event_fact_put(fields, &event), attr, attr->size);
}

void sender_event_is_at_calls(unsigned event)
{
    encoder.packer.codec.layouts[event].is_at_call = true;
}

void sender_event_id(unsigned event, uint64_t id)
{
    static struct id_fact last;
    const struct id_fact next = {(uint8_t)event, id};

    message_log_extend(FACT_IDS, fields, (size_t)(id_fact_put(fields, &next, &last) - fields));
    last = next;
}

/* A dump would lose it if its segment were overwritten. */
static void send_unlogged(enum message_type type, size_t size, const void *tail, size_t tail_size)
{
    if (flight_recorder_awaits_names())
        flight_recorder.lets_through = true;
    encoder_message(type, fields, size, tail, tail_size);
}

/* The flight recorder sends these with each dump, as the segment that they came in may be gone. */
static void send_metadata(enum message_type type, const uint8_t *end, const void *tail,
                          size_t tail_size)
{
    size_t size = (size_t)(end - fields);

    if (!encoder_is_holding() || !message_log.facts_size) {
        encoder_message(type, fields, size, tail, tail_size);
    } else if (!message_log_add(type, fields, size, tail, tail_size)) {
        flight_recorder.log_is_full = true;
        send_unlogged(type, size, tail, tail_size);
    }
}

void sender_build_id(const char *path, const struct build_id *build_id, bool kernel)
{
    const struct build_id_message message = {kernel, *build_id, path};

    send_metadata(MESSAGE_BUILD_ID, build_id_message_put(fields, &message), "", 0);
}

void sender_file(const struct sent_file *file)
{
    struct identity_message message = {
        .stamp = file->stamp, .identity = file->identity, .path = file->path};
    const char *own_path = "";

    /* A ticket is of no use without a way back. */
    if (HAS_REQUESTS && file->own_path && transport.two_way && !file->identity.is_gone) {
        message.has_ticket = true;
        message.ticket = fetch_ticket(file->own_path, &file->status);
        own_path = strcmp(file->own_path, file->path) != 0 ? file->own_path : "";
    }
    send_metadata(MESSAGE_IDENTITY, identity_message_put(fields, &message), own_path,
                  strlen(own_path));
}

void sender_kernel_symbol(const struct kernel_symbol *symbol)
{
    send_metadata(MESSAGE_KERNEL_SYMBOL, kernel_symbol_message_put(fields, symbol), "", 0);
}

static bool is_link_busy(void)
{
    return sender_is_behind() && (!encoder_is_holding() || flight_recorder_lets_through());
}

/* Names shrink to half or less as they are coded, which leaves the rest of the link to samples. */
bool sender_has_room_for_jit(void)
{
    return !is_link_busy() || retransmit.bytes_sent >= next_jit_turn;
}

/* There may be too many for the flight recorder's log, so they are read again for each dump. */
void sender_jit_function(const struct jit_function *function)
{
    _Static_assert(JIT_NUMBERS_SIZE_MAX + JIT_CODE_MAX <= sizeof fields, "the code fits");
    uint8_t *end = mempcpy(jit_function_put_numbers(fields, function), function->code,
                           (size_t)function->code_size);
    size_t size = (size_t)(end - fields), name_size = strlen(function->name) + 1;
    uint64_t earliest = retransmit.bytes_sent - MIN(retransmit.bytes_sent, JIT_BURST_BYTES);

    if (is_link_busy())
        next_jit_turn = MAX(next_jit_turn, earliest) + size + name_size;
    send_unlogged(MESSAGE_JIT_FUNCTION, size, function->name, name_size);
}

void sender_vdso(enum message_type type, size_t offset, const void *bytes, size_t size)
{
    send_metadata(type, vdso_message_put(fields, offset), bytes, size);
}

void sender_tracepoint_format(unsigned event, const char *system, size_t offset, const char *text,
                              size_t size)
{
    const struct format_message message = {(uint8_t)event, offset, system};

    send_metadata(MESSAGE_TRACEPOINT_FORMAT, format_message_put(fields, &message), text, size);
}

void sender_notice(const char *text)
{
    send_metadata(MESSAGE_NOTICE, fields, text, strlen(text) + 1);
}
