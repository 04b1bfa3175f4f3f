#include "target/metadata/metadata.h"

#include <link.h>
#include <string.h>
#include <unistd.h>

#include "shared/thread_time.h"
#include "target/auxv.h"
#include "target/events/tracepoint.h"
#include "target/files.h"
#include "target/link/flight_recorder.h"
#include "target/link/sender.h"
#include "target/metadata/compat_vdso.h"
#include "target/metadata/elf_notes.h"
#include "target/metadata/held_tasks.h"
#include "target/metadata/identities.h"
#include "target/metadata/jit_maps.h"
#include "target/metadata/kernel_maps.h"
#include "target/metadata/kernel_symbols.h"
#include "target/metadata/tasks.h"
#include "target/metadata/tracking.h"
#include "target/notice.h"
#include "target/sources/sources.h"

enum { PIECE_SIZE = 2048 };

#define SLICE (4 * MILLISECOND)
/* Repeating the facts can take seconds of a slow line. */
#define BETWEEN_REPEATS (15 * SECOND)

static const struct event_list *recorded_events;
static bool watches_system;
static bool samples_kernel, has_kallsyms, layout_is_stale, contents_are_stale;
static uint64_t next_repeat, time_used;
static bool is_at_symbols; /* The last step found nothing else to do. */
static size_t vdso_sent;
static bool vdso_is_identified;
static unsigned format_event; /* The next event whose format may be due, */
static size_t format_sent;    /* and how much of it has gone. */

static void restart_layout(bool with_tasks)
{
    layout_is_stale = false;
    if (samples_kernel)
        kernel_maps_restart();
    held_tasks_settle_all();
    if (with_tasks)
        tasks_restart(watches_system);
}

static void restart_contents(void)
{
    contents_are_stale = false;
    vdso_sent = format_sent = format_event = 0;
    vdso_is_identified = false;
    identities_resend();
    kernel_symbols_forget();
    if (AGENT_HAS_COMPAT_VDSO)
        compat_vdso_resend();
}

void metadata_begin(const struct event_list *events, const struct targets *targets)
{
    const struct perf_event_attr *first = &events->items[0].attr;
    const char *problem = NULL;

    recorded_events = events;
    watches_system = targets->kind == TARGET_SYSTEM;
    synthesized_trailer = (struct synthesized_trailer){0, record_time_from_end(first)};
    samples_kernel = false;
    for (unsigned i = 0; i < events->count; i++)
        samples_kernel |=
            !events->items[i].attr.exclude_kernel && !events->items[i].lacks_kernel_addresses;
    if (samples_kernel && (problem = kernel_maps_init()))
        notice("kernel functions will have no names: %s", problem);
    has_kallsyms = samples_kernel && !problem;
    for (unsigned i = 0; i < targets->task_count; i++)
        tasks_mark((unsigned)targets->tasks[i].process, true);
    tasks_describe_data(first->mmap_data);
    tracking_begin(first);
    jit_maps_init(first);
    kernel_symbols_init();
    restart_contents();
    /* The sources tell all about a command. */
    restart_layout(targets->kind != TARGET_COMMAND);
}

void metadata_before_sample(uint32_t process)
{
    static unsigned checked_drain;

    tracking_need(process);
    if (!has_kallsyms || checked_drain == sources_drain_count())
        return;
    checked_drain = sources_drain_count();
    /* A new module may not stay long, and its symbols go with it. */
    if (kernel_maps_check())
        kernel_symbols_soon();
}

void metadata_resend(bool everything)
{
    /* What the flight recorder has described so far will be forgotten with its segment. */
    if (flight_recorder_is_on()) {
        if (flight_recorder.log_is_full)
            identities_resend();
        restart_layout(true);
    } else {
        layout_is_stale = true;
    }
    contents_are_stale |= everything;
}

void metadata_resend_for_dump(void)
{
    jit_maps_check_all(true);
    if (flight_recorder.log_is_full)
        kernel_symbols_forget();
}

/* The call chain follows the period and the counts of :S. */
static const uint64_t *call_chain(const struct sample_start *sample,
                                  const struct perf_event_attr *attr)
{
    const uint64_t *word = (const uint64_t *)sample + sample_period_offset(attr) / 8 + 1;
    unsigned times = attr->read_format & PERF_FORMAT_TOTAL_TIME_ENABLED ? 2 : 0;
    unsigned each = attr->read_format & PERF_FORMAT_LOST ? 3 : 2;

    if (attr->sample_type & PERF_SAMPLE_READ)
        word += times + (attr->read_format & PERF_FORMAT_GROUP ? 1 + *word * each : each);
    return word;
}

void metadata_note_sample(const struct perf_event_header *record,
                          const struct perf_event_attr *attr, uint64_t time)
{
    const struct sample_start *sample = (const void *)record;
    const uint64_t *chain;

    synthesize_after(time);
    tasks_note_sample(sample->process);
    jit_maps_note_sample(sample->process);
    if (!has_kallsyms || (HAS_ALL_EVENTS && sample->ip == KERNEL_TIME_ADDRESS) ||
        (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
        return;
    kernel_symbols_hit(sample->ip);
    if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
        return;
    /* Its length, the mark of the kernel's part, the sampled address, and then return addresses.
     * The call before such an address may be the last thing in another function. */
    chain = call_chain(sample, attr);
    for (unsigned i = 2; i <= chain[0] && chain[i] < PERF_CONTEXT_MAX; i++) {
        kernel_symbols_hit(chain[i]);
        if (chain[i] != sample->ip)
            kernel_symbols_hit(chain[i] - 1);
    }
}

/* A tracepoint's data follows the call chain and a size of 32 bits. */
void metadata_note_call_site(const struct perf_event_header *record, const struct evsel *event)
{
    const uint64_t *word = call_chain((const void *)record, &event->attr);

    if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
        word += 1 + *word;

    const uint8_t *field = (const uint8_t *)word + sizeof(uint32_t) + event->call_site.offset;
    uint64_t address = event->call_site.size == sizeof(uint64_t)
                           ? bytes_u64(field, NATIVE_BIG_ENDIAN)
                           : bytes_u32(field, NATIVE_BIG_ENDIAN);

    /* It is a return address, and the call may be the last thing in its function. */
    if (has_kallsyms)
        kernel_symbols_hit(address - 1);
}

static bool vdso_step(void)
{
    const ElfW(Ehdr) *vdso = auxv_address(AT_SYSINFO_EHDR);
    /* The section headers come last. */
    size_t size = vdso ? vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize : 0;
    size_t piece = size - vdso_sent < PIECE_SIZE ? size - vdso_sent : PIECE_SIZE;
    struct build_id id;

    if (vdso && !vdso_is_identified) {
        elf_notes_of_image(-1, vdso, size, &id);
        if (id.size)
            sender_build_id("[vdso]", &id, false);
        vdso_is_identified = true;
    }
    /* The image takes as many bytes as a thousand flat samples. */
    if (!sender_needs_vdso())
        return false;
    if (!vdso || piece == 0)
        return AGENT_HAS_COMPAT_VDSO && compat_vdso_step();
    sender_vdso(MESSAGE_VDSO, vdso_sent, (const char *)vdso + vdso_sent, piece);
    vdso_sent += piece;
    return true;
}

static bool format_step(void)
{
    const struct evsel *event = &recorded_events->items[format_event];
    char text[PIECE_SIZE], system[EVENT_NAME_SIZE];
    ssize_t size = 0;
    int fd = -1;

    if (format_event == recorded_events->count)
        return false;
    if (event->tracepoint[0])
        fd = file_open("%s/%s/format", tracepoint_folder() ?: "", event->tracepoint);
    if (fd >= 0) {
        size = pread(fd, text, sizeof text, (off_t)format_sent);
        close(fd);
    }
    if (size <= 0) {
        format_event++;
        format_sent = 0;
        return true;
    }
    memcpy(system, event->tracepoint, sizeof system);
    *strchrnul(system, '/') = '\0';
    sender_tracepoint_format(format_event, system, format_sent, text, (size_t)size);
    format_sent += (size_t)size;
    return true;
}

/* The most urgent first. Files wait for the tasks, until those are about to overfill their queue.
 */
static bool step(enum metadata_need need)
{
    bool is_last_call = need == METADATA_EVERYTHING;

    is_at_symbols = false;
    if (tracking_close_gap()) {
        restart_layout(true);
        return true;
    }
    if (kernel_maps_step() || (HAS_ALL_EVENTS && format_step()) ||
        (!identities_are_crowded() && tasks_step()) || identities_step())
        return true;
    layout_is_stale |= identities_take_overflow();
    if (contents_are_stale && (is_last_call || kernel.now() >= next_repeat)) {
        next_repeat = kernel.now() + BETWEEN_REPEATS;
        restart_contents();
        /* A large map may take longer than from one repeat to the next. */
        jit_maps_check_all(is_last_call || !jit_maps_have_unsent_lines());
        layout_is_stale = true; /* It leads to the files. */
    }
    if (layout_is_stale) {
        restart_layout(true);
        return true;
    }
    if (is_last_call)
        kernel_symbols_hurry();
    if (need == METADATA_LAYOUT)
        return false;
    is_at_symbols = true;
    return vdso_step() || jit_maps_step(is_last_call || sender_has_room_for_jit()) ||
           kernel_symbols_step();
}

enum metadata_state metadata_slice(enum metadata_need need)
{
    uint64_t end = kernel.now() + SLICE;
    enum metadata_state state;

    tracking_catch_up();

    uint64_t began = kernel.own_time();

    do
        state = !sender_has_room() ? METADATA_WAITS_FOR_ROOM
                : step(need)       ? METADATA_HAS_MORE
                                   : METADATA_DONE;
    while (state == METADATA_HAS_MORE && kernel.now() < end);
    time_used += kernel.own_time() - began;
    return state;
}

bool metadata_can_wait(void)
{
    return is_at_symbols && kernel_symbols_can_wait();
}

uint64_t metadata_time_used(void)
{
    return time_used;
}
