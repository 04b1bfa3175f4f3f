#include "host/view/text/record_text.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "host/base/text.h"
#include "host/perfdata/sample_arrays.h"
#include "host/view/common/format.h"

const struct event *record_counter_event(const struct recording *recording,
                                         const struct record *record, struct read_value counter)
{
    const struct event *event = table_get(&recording->events_by_id, counter.id);

    return event ? event : record->event;
}

static void add_mapping(struct buffer *out, const struct record *record)
{
    const struct mmap_fields *mmap = &record->mmap;

    buffer_printf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, record->pid, record->tid,
                  mmap->start, mmap->length, mmap->offset);
    if (record->type == PERF_RECORD_MMAP) {
        buffer_add_text(out, mmap->executable ? "]: x " : "]: r ");
    } else {
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
            buffer_add_text(out, " <");
            text_add_hex(out, mmap->build_id.bytes, mmap->build_id.size);
            buffer_add_text(out, ">");
        } else {
            buffer_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, mmap->major, mmap->minor,
                          mmap->inode, mmap->inode_generation);
        }
        buffer_printf(out, "]: %c%c%c%c ", mmap->protection & PROT_READ ? 'r' : '-',
                      mmap->protection & PROT_WRITE ? 'w' : '-',
                      mmap->protection & PROT_EXEC ? 'x' : '-',
                      mmap->flags & MAP_SHARED ? 's' : 'p');
    }
    text_add_clean(out, mmap->path, record->size);
}

static void add_switch(struct buffer *out, const struct record *record)
{
    bool leaves = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool preempted = leaves && (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);

    buffer_printf(out, " %-11s", preempted ? "OUT preempt" : leaves ? "OUT" : "IN");
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        buffer_printf(out, "  %s pid/tid: %5d/%-5d", leaves ? "next" : "prev", record->other.pid,
                      record->other.tid);
}

static void add_read(struct buffer *out, const struct recording *recording,
                     const struct record *record)
{
    buffer_printf(out, ": %d %d", record->pid, record->tid);
    if (!record_read_count(recording, record))
        return;

    struct read_value counter = record_read_value(recording, record, 0);
    const struct event *event = record_counter_event(recording, record, counter);

    buffer_printf(out, " %s %" PRIu64, event ? event->name : "[unknown]", counter.value);
}

void record_text_summary(struct buffer *out, const struct recording *recording,
                         const struct record *record)
{
    const char *name = record_type_name(record->type);

    buffer_printf(out, "PERF_RECORD_%s", name ? name : "UNKNOWN");
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        buffer_printf(out, "(IP, 0x%x): %d/%d: %#" PRIx64 " period: %" PRIu64 " addr: %#" PRIx64,
                      record->misc, record->pid, record->tid, record->sample.ip,
                      record->sample.period, record->sample.address);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        add_mapping(out, record);
        break;
    case PERF_RECORD_COMM:
        buffer_add_text(out, record->misc & PERF_RECORD_MISC_COMM_EXEC ? " exec: " : ": ");
        text_add_clean(out, record->comm, record->size);
        buffer_printf(out, ":%d/%d", record->pid, record->tid);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        buffer_printf(out, "(%d:%d):(%d:%d)", record->pid, record->tid, record->task.parent_pid,
                      record->task.parent_tid);
        break;
    case PERF_RECORD_LOST:
        buffer_printf(out, ": id:%" PRIu64 ": lost:%" PRIu64, record->id, record->lost);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        buffer_printf(out, ": id:%" PRIu64 ": lost samples :%" PRIu64, record->id, record->lost);
        break;
    case PERF_RECORD_READ:
        add_read(out, recording, record);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        add_switch(out, record);
        break;
    case PERF_RECORD_KSYMBOL:
        buffer_printf(out, " addr %" PRIx64 " len %" PRIu64 " flags 0x%x name ", record->code.start,
                      record->code.size, record->code.removed);
        text_add_clean(out, record->code.name, record->size);
        break;
    default:
        break;
    }
}

static void add_register(struct buffer *out, const struct cpu *cpu, unsigned number, uint64_t value,
                         enum register_layout layout)
{
    int length;
    const char *name = format_nth_word(cpu->register_names, number, &length);

    if (!name) {
        name = "?";
        length = 1;
    }
    if (layout == REGISTERS_IN_A_LINE)
        buffer_printf(out, "%5.*s:0x%" PRIx64 " ", length, name, value);
    else
        buffer_printf(out, ".... %-5.*s 0x%016" PRIx64 "\n", length, name, value);
}

static void add_register_heading(struct buffer *out, const char *kind, uint64_t mask, unsigned abi,
                                 enum register_layout layout)
{
    if (layout == REGISTERS_IN_A_LINE)
        buffer_printf(out, " ABI:%u ", abi);
    else
        buffer_printf(out, "... %s regs: mask 0x%" PRIx64 " ABI %s\n", kind, mask,
                      abi == PERF_SAMPLE_REGS_ABI_32 ? "32-bit" : "64-bit");
}

void record_text_interrupt_registers(struct buffer *out, const struct recording *recording,
                                     const struct record *sample, enum register_layout layout)
{
    struct memory_fields fields = record_memory_fields(recording, sample);
    uint64_t mask = sample->event->attr.sample_regs_intr;

    if (!fields.interrupt_registers)
        return;
    add_register_heading(out, "intr", mask, fields.interrupt_abi, layout);
    for (size_t index = 0; mask; mask &= mask - 1, index++)
        add_register(out, recording->cpu, (unsigned)__builtin_ctzll(mask),
                     record_interrupt_register(recording, &fields, index), layout);
}

void record_text_registers(struct buffer *out, const struct recording *recording,
                           const struct record *sample, enum register_layout layout)
{
    unsigned abi = sample_registers_abi(sample);

    if (!sample->event || abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;

    uint64_t mask = sample_register_mask(sample), spare[USER_REGISTERS_MAX];
    const uint64_t *values = sample_registers(recording, sample, spare);

    add_register_heading(out, "user", mask, abi, layout);
    for (unsigned number = 0; number < USER_REGISTERS_MAX; number++)
        if (mask >> number & 1)
            add_register(out, recording->cpu, number, values[number], layout);
}
