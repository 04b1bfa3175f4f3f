#include "host/view/text/event_text.h"

#include <inttypes.h>
#include <time.h>

#include "host/base/memory.h"
#include "host/view/common/format.h"

/* The names of a mask's bits, from bit 0. */
static const char sample_bits[] =
    "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER "
    "WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE "
    "CODE_PAGE_SIZE WEIGHT_STRUCT";
static const char read_bits[] = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST";
static const char branch_bits[] =
    "USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP "
    "CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE";

struct attribute {
    const char *name;
    uint64_t value;
    bool hex;
    const char *bits;
};

static void add_bits(struct buffer *out, uint64_t mask, const char *names)
{
    const char *bar = "";
    const char *name;
    int length;

    for (unsigned bit = 0; (name = format_nth_word(names, bit, &length)); bit++) {
        if (mask >> bit & 1) {
            buffer_printf(out, "%s%.*s", bar, length, name);
            bar = "|";
        }
        mask &= ~(UINT64_C(1) << bit);
    }
    if (mask)
        buffer_printf(out, "%s%#" PRIx64, bar, mask);
}

/* clang-format off */
#define NUMBER(member) {#member, (uint64_t)attr->member, false, NULL}
#define HEX(member) {#member, attr->member, true, NULL}
#define BITS(member, names) {#member, attr->member, false, names}
#define EITHER(member, other, hex) {"{ " #member ", " #other " }", attr->member, hex, NULL}
/* clang-format on */

void event_text_attributes(struct buffer *out, const struct event *event, const char *equals)
{
    const struct perf_event_attr *attr = &event->attr;
    /* clang-format off */
    const struct attribute attributes[] = {
        NUMBER(type), NUMBER(size), HEX(config), EITHER(sample_period, sample_freq, false),
        BITS(sample_type, sample_bits), BITS(read_format, read_bits), NUMBER(disabled),
        NUMBER(inherit), NUMBER(pinned), NUMBER(exclusive), NUMBER(exclude_user),
        NUMBER(exclude_kernel), NUMBER(exclude_hv), NUMBER(exclude_idle), NUMBER(mmap),
        NUMBER(comm), NUMBER(freq), NUMBER(inherit_stat), NUMBER(enable_on_exec), NUMBER(task),
        NUMBER(watermark), NUMBER(precise_ip), NUMBER(mmap_data), NUMBER(sample_id_all),
        NUMBER(exclude_host), NUMBER(exclude_guest), NUMBER(exclude_callchain_kernel),
        NUMBER(exclude_callchain_user), NUMBER(mmap2), NUMBER(comm_exec), NUMBER(use_clockid),
        NUMBER(context_switch), NUMBER(write_backward), NUMBER(namespaces), NUMBER(ksymbol),
        NUMBER(bpf_event), NUMBER(aux_output), NUMBER(cgroup), NUMBER(text_poke), NUMBER(build_id),
        NUMBER(inherit_thread), NUMBER(remove_on_exec), NUMBER(sigtrap),
        EITHER(wakeup_events, wakeup_watermark, false), NUMBER(bp_type),
        EITHER(bp_addr, config1, true), EITHER(bp_len, config2, true),
        BITS(branch_sample_type, branch_bits), HEX(sample_regs_user), NUMBER(sample_stack_user),
        NUMBER(clockid), HEX(sample_regs_intr), NUMBER(aux_watermark), NUMBER(sample_max_stack),
        NUMBER(aux_sample_size), NUMBER(sig_data),
    };
    /* clang-format on */
    const char *comma = "";

    for (const struct attribute *each = attributes; each < attributes + COUNT_OF(attributes);
         each++) {
        if (!each->value)
            continue;
        buffer_printf(out, "%s%s%s", comma, each->name, equals);
        if (each->bits)
            add_bits(out, each->value, each->bits);
        else
            buffer_printf(out, each->hex ? "%#" PRIx64 : "%" PRIu64, each->value);
        comma = ", ";
    }
}

static bool is_member(const struct event *event, const struct event *leader)
{
    return event != leader && event->leader == leader->index && !event_is_part(event);
}

static bool leads_others(const struct recording *recording, const struct event *leader)
{
    vec_each(event, &recording->events)
        if (is_member(*event, leader))
            return true;
    return false;
}

void event_text_group(struct buffer *out, const struct recording *recording,
                      const struct event *leader)
{
    bool is_group = leads_others(recording, leader);

    buffer_printf(out, "%s%s", is_group ? "{" : "", leader->name);
    vec_each(event, &recording->events)
        if (is_member(*event, leader))
            buffer_printf(out, ",%s", (*event)->name);
    buffer_add_text(out, is_group ? "}" : "");
}

static void add_fact(struct buffer *out, const char *name, const char *text)
{
    if (*text)
        buffer_printf(out, "# %s : %s\n", name, text);
}

static void add_event(struct buffer *out, const struct event *event)
{
    buffer_printf(out, "# event : name = %s, ", event->name);
    for (size_t i = 0; i < event->ids.count; i++)
        buffer_printf(out, "%s%" PRIu64, i ? ", " : ", id = { ", event->ids.items[i]);
    buffer_add_text(out, event->ids.count ? " }, " : ", ");
    event_text_attributes(out, event, " = ");
    buffer_add_text(out, "\n");
}

static void add_storage(struct buffer *out, const struct storage *storage)
{
    time_t modified = (time_t)storage->modified;
    char date[64];

    if (modified && ctime_r(&modified, date))
        buffer_printf(out, "# captured on    : %s", date);
    if (storage->data_offset && !storage->pipe_mode)
        buffer_printf(out,
                      "# header version : 1\n# data offset    : %" PRIu64
                      "\n# data size      : %" PRIu64 "\n# feat offset    : %" PRIu64 "\n",
                      storage->data_offset, storage->data_size,
                      storage->data_offset + storage->data_size);
}

static void add_span(struct buffer *out, uint64_t first, uint64_t last)
{
    if (!first || last < first)
        return;
    buffer_add_text(out, "# time of first sample : ");
    format_time(out, first, 0, false);
    buffer_add_text(out, "\n# time of last sample : ");
    format_time(out, last, 0, false);
    buffer_printf(out, "\n# sample duration : %10.3f ms\n", (double)(last - first) / 1e6);
}

static void add_header(struct buffer *out, const struct recording *recording)
{
    buffer_add_text(out, "# ========\n");
    add_storage(out, &recording->storage);
    add_fact(out, "hostname", recording->hostname);
    add_fact(out, "os release", recording->os_release);
    add_fact(out, "perf version", recording->recorder_version);
    add_fact(out, "arch", recording->arch);
    if (recording->cpus_available)
        buffer_printf(out, "# nrcpus online : %u\n# nrcpus avail : %u\n", recording->cpus_online,
                      recording->cpus_available);
    add_fact(out, "cpudesc", recording->cpu_description);
    add_fact(out, "cpuid", recording->cpu_id);
    if (recording->memory_kb)
        buffer_printf(out, "# total memory : %" PRIu64 " kB\n", recording->memory_kb);
    if (recording->command_line.count) {
        buffer_add_text(out, "# cmdline : ");
        vec_each(word, &recording->command_line)
            buffer_printf(out, "%s ", *word);
        buffer_add_text(out, "\n");
    }
    vec_each(event, &recording->events)
        if (!(*event)->derived)
            add_event(out, *event);
    vec_each(event, &recording->events) {
        if (leads_others(recording, *event)) {
            buffer_add_text(out, "# group: ");
            event_text_group(out, recording, *event);
            buffer_add_text(out, "\n");
        }
    }
    add_span(out, recording->first_sample_time, recording->last_sample_time);
    add_fact(out, "byte order", recording->big_endian ? "big-endian" : "little-endian");
    vec_each(notice, &recording->notices)
        add_fact(out, "notice", *notice);
    buffer_add_text(out, "# ========\n#\n");
}

void event_text_print_header(FILE *file, const struct recording *recording)
{
    struct buffer out = {0};

    add_header(&out, recording);
    format_flush(&out, file);
    vec_deinit(&out);
}
