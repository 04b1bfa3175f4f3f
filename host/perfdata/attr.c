#include "host/perfdata/attr.h"

#include <inttypes.h>

#include "host/base/memory.h"
#include "shared/bytes.h"

_Static_assert(sizeof(struct perf_event_attr) >= ATTR_WRITTEN_SIZE, "it is written from there");

enum { FLAGS_OFFSET = 40 };

/* The size of each field, in order. */
static const uint8_t field_sizes[] = {4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8, 8,
                                      8, 4, 4, 8, 4, 2, 2, 4, 4, 8, 8};

static uint8_t mirror_byte(uint8_t byte)
{
    uint8_t mirrored = 0;

    for (unsigned bit = 0; bit < 8; bit++)
        mirrored |= (byte >> bit & 1) << (7 - bit);
    return mirrored;
}

/* Bit fields are allotted from the other end of each byte in the other byte order. */
static void change_byte_order(struct perf_event_attr *attr)
{
    uint8_t *bytes = (uint8_t *)attr;
    size_t at = 0;

    for (size_t i = 0; i < COUNT_OF(field_sizes) && at < sizeof *attr; at += field_sizes[i++]) {
        uint8_t field[8];

        memcpy(field, bytes + at, field_sizes[i]);
        for (unsigned k = 0; k < field_sizes[i]; k++)
            bytes[at + k] =
                at == FLAGS_OFFSET ? mirror_byte(field[k]) : field[field_sizes[i] - 1 - k];
    }
}

/* Mirroring also reverses the two bits of the only field that has more than one. */
static void mirror_precision(struct perf_event_attr *attr)
{
    attr->precise_ip = attr->precise_ip >> 1 | (attr->precise_ip & 1) << 1;
}

void attr_decode(struct perf_event_attr *attr, const void *raw, size_t size, bool big_endian)
{
    memset(attr, 0, sizeof *attr);
    memcpy(attr, raw, size < sizeof *attr ? size : sizeof *attr);
    if (big_endian != NATIVE_BIG_ENDIAN) {
        change_byte_order(attr);
        mirror_precision(attr);
    }
}

void attr_encode(uint8_t raw[static ATTR_WRITTEN_SIZE], const struct perf_event_attr *attr,
                 bool big_endian)
{
    struct perf_event_attr copy = *attr;

    copy.size = ATTR_WRITTEN_SIZE;
    if (big_endian != NATIVE_BIG_ENDIAN) {
        mirror_precision(&copy);
        change_byte_order(&copy);
    }
    memcpy(raw, &copy, ATTR_WRITTEN_SIZE);
}

/* clang-format off */
static const char *const hardware_names[] = {
    "cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
    "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
};
static const char *const software_names[] = {
    "cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults",
    "major-faults", "alignment-faults", "emulation-faults", "dummy", "bpf-output",
    "cgroup-switches",
};
static const char *const cache_names[] = {
    "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node",
};
static const char *const cache_uses[][2] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"},
};
/* clang-format on */

static void add_base_name(const struct perf_event_attr *attr, struct buffer *name)
{
    uint64_t config = attr->config;
    uint32_t generic = (uint32_t)config; /* The upper half chooses among a hybrid CPU's PMUs. */
    uint8_t cache = (uint8_t)config, use = (uint8_t)(config >> 8), missed = (uint8_t)(config >> 16);

    if (attr->type == PERF_TYPE_HARDWARE && generic < COUNT_OF(hardware_names))
        buffer_add_text(name, hardware_names[generic]);
    else if (attr->type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software_names))
        buffer_add_text(name, software_names[config]);
    else if (attr->type == PERF_TYPE_HW_CACHE && cache < COUNT_OF(cache_names) &&
             use < COUNT_OF(cache_uses) && missed < 2)
        buffer_printf(name, "%s-%s", cache_names[cache], cache_uses[use][missed]);
    else if (attr->type == PERF_TYPE_RAW)
        buffer_printf(name, "raw 0x%" PRIx64, config);
    else if (attr->type == PERF_TYPE_TRACEPOINT)
        buffer_printf(name, "tracepoint-%" PRIu64, config);
    else if (attr->type == PERF_TYPE_BREAKPOINT)
        buffer_printf(name, "mem:0x%" PRIx64, (uint64_t)attr->bp_addr);
    else
        buffer_printf(name, "pmu%u/config=0x%" PRIx64 "/", attr->type, config);
}

void attr_describe(const struct perf_event_attr *attr, struct buffer *name)
{
    bool restricted = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    /* perf clears exclude_guest when any modifier is given, so its default depends on that. */
    bool unusual_guests =
        attr->exclude_host || attr->exclude_guest == (restricted || attr->precise_ip);
    const struct {
        char letter;
        bool shown;
    } modifiers[] = {
        {'k', restricted && !attr->exclude_kernel},
        {'u', restricted && !attr->exclude_user},
        {'h', restricted && !attr->exclude_hv},
        {'p', attr->precise_ip >= 1},
        {'p', attr->precise_ip >= 2},
        {'p', attr->precise_ip >= 3},
        {'H', unusual_guests && !attr->exclude_host},
        {'G', unusual_guests && !attr->exclude_guest},
    };
    const char *separator = ":";

    add_base_name(attr, name);
    for (size_t i = 0; i < COUNT_OF(modifiers) && attr->type != PERF_TYPE_TRACEPOINT; i++) {
        if (modifiers[i].shown) {
            buffer_printf(name, "%s%c", separator, modifiers[i].letter);
            separator = "";
        }
    }
}
