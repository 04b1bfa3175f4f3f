#include "host/perfdata/chain_rewrite.h"

#include "host/perfdata/derived.h"
#include "host/perfdata/sample_arrays.h"

#define USER_STATE (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
/* Those that come before the counters and the chain. Each has 8 bytes. */
#define FIXED_FIELDS                                                                \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
     PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
     PERF_SAMPLE_PERIOD)

enum {
    RECORD_SIZE_OFFSET = 6,
    /* Our chains aren't bound by the kernel's limit, and this `sample_max_stack` tells them apart.
     */
    REWRITTEN_MAX_STACK = UINT16_MAX,
};

/* Where the parts of a sample begin, in this order. */
struct sample_boundaries {
    const uint8_t *chain, *after_chain, *user_state, *rest, *end;
};

bool chain_rewrite_applies(const struct event *event)
{
    return event->lean || (event->attr.sample_type & PERF_SAMPLE_STACK_USER) ||
           ((event->attr.sample_type & PERF_SAMPLE_REGS_USER) &&
            (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN));
}

void chain_rewrite_event(struct event *event)
{
    event->lean = false;
    event->attr.sample_type &= ~(uint64_t)USER_STATE;
    event->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    event->attr.sample_regs_user = event->attr.sample_stack_user = 0;
    event->attr.exclude_callchain_user = 0;
    event->attr.sample_max_stack = REWRITTEN_MAX_STACK;
}

bool chain_is_rewritten(const struct record *sample)
{
    return sample->event->attr.sample_max_stack == REWRITTEN_MAX_STACK ||
           derived_event_is_stored(sample->event) || sample->misc & MISC_STORED_CHAIN;
}

static struct sample_boundaries boundaries_of(const struct recording *recording,
                                              const struct record *record)
{
    const struct perf_event_attr *attr = &record->event->attr;
    const struct sample_fields *sample = &record->sample;
    uint64_t state = record->event->lean ? 0 : attr->sample_type & USER_STATE;
    struct sample_boundaries at = {.end = record->bytes + record->size};

    at.chain = record->bytes + RECORD_HEADER_SIZE + sample->read_size +
               8 * (size_t)__builtin_popcountll(attr->sample_type & FIXED_FIELDS);
    at.after_chain = sample->chain
                         ? sample->chain + 8 * (sample->chain_length + sample->stored_chain_length)
                         : at.chain;
    at.user_state = sample->raw ? sample->raw + sample->raw_size : at.after_chain;
    if (sample->branches)
        at.user_state = sample->branches +
                        sample->branch_count *
                            (BRANCH_ENTRY_SIZE +
                             (attr->branch_sample_type & PERF_SAMPLE_BRANCH_COUNTERS ? 8 : 0));
    at.rest = at.user_state;
    if (state & PERF_SAMPLE_REGS_USER)
        at.rest +=
            8 + (sample->registers ? 8 * (size_t)__builtin_popcountll(attr->sample_regs_user) : 0);
    if (state & PERF_SAMPLE_STACK_USER)
        at.rest += 8 + (sample->stack ? bytes_u64(at.rest, recording->big_endian) + 8 : 0);
    return at;
}

/* How many entries come before the user's part. */
static size_t kernel_length(const struct recording *recording, const struct record *record)
{
    size_t length = 0;

    while (length < record->sample.chain_length &&
           sample_chain_entry(recording, record, length) != (uint64_t)PERF_CONTEXT_USER)
        length++;
    return length;
}

/* At most `room` entries, after their number. */
static void add_chain(struct buffer *out, const struct recording *recording,
                      const struct record *record, const uint64_t *user, size_t user_count,
                      size_t room)
{
    const struct sample_fields *sample = &record->sample;
    bool big_endian = recording->big_endian;
    size_t kept = user_count ? kernel_length(recording, record) : sample->chain_length;
    size_t start = out->count;

    buffer_extend(out, 8);
    buffer_add(out, sample->chain, 8 * kept);
    if (!kept && (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL) {
        buffer_add_int(out, (uint64_t)PERF_CONTEXT_KERNEL, 8, big_endian);
        buffer_add_int(out, sample->ip, 8, big_endian);
    }
    if (user_count)
        buffer_add_int(out, (uint64_t)PERF_CONTEXT_USER, 8, big_endian);
    for (size_t i = 0; i < user_count; i++)
        buffer_add_int(out, user[i], 8, big_endian);

    size_t length = (out->count - start) / 8 - 1;

    length = length < room ? length : room;
    out->count = start + 8 + 8 * length;
    bytes_store(out->items + start, length, 8, big_endian);
}

void chain_rewrite_sample(struct buffer *out, const struct recording *recording,
                          const struct record *record, const uint64_t *user, size_t user_count)
{
    struct sample_boundaries at = boundaries_of(recording, record);
    size_t before = (size_t)(at.chain - record->bytes);
    size_t between = (size_t)(at.user_state - at.after_chain);
    size_t after = (size_t)(at.end - at.rest);
    size_t others = before + 8 + between + after;
    size_t start = out->count;

    buffer_add(out, record->bytes, before);
    add_chain(out, recording, record, user, user_count,
              others < UINT16_MAX ? (UINT16_MAX - others) / 8 : 0);
    buffer_add(out, at.after_chain, between);
    buffer_add(out, at.rest, after);
    bytes_store(out->items + start + RECORD_SIZE_OFFSET, out->count - start, 2,
                recording->big_endian);
}
