#include "target/sources/heap/heap_output.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "shared/sparse.h"
#include "shared/thread_time.h"
#include "target/link/sender.h"
#include "target/metadata/synthesize.h"
#include "target/native_cpu.h"
#include "target/preload/frame_pointers.h"
#include "target/sources/session.h"

enum { BLOCKS_EVENT, UPDATES_EVENT, HEAP_EVENTS };

/* An update ends before `rest`. */
static SPARSE struct {
    struct perf_event_header header;
    uint64_t ip;
    uint32_t process, thread;
    uint64_t time, address, id, period;
    uint64_t rest[UINT16_MAX / 8];
} sample;

static uint64_t next_serial, clock_time;

static uint64_t register_mask(void)
{
    return sizeof(void *) == 8 ? native_cpu.registers_64 : native_cpu.registers_32;
}

void heap_output_add_events(void)
{
    struct evsel *events = session.events.items;

    for (unsigned i = 0; i < HEAP_EVENTS; i++) {
        struct perf_event_attr *attr = &events[i].attr;

        attr->type = PERF_TYPE_SOFTWARE;
        attr->size = sizeof *attr;
        attr->config = PERF_COUNT_SW_DUMMY;
        attr->config1 = i == BLOCKS_EVENT ? HEAP_BLOCKS_MARK : HEAP_UPDATES_MARK;
        attr->sample_period = session.settings.heap_interval;
        attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                            PERF_SAMPLE_ID | PERF_SAMPLE_PERIOD;
        attr->exclude_kernel = attr->enable_on_exec = attr->sample_id_all = attr->use_clockid = 1;
        attr->clockid = session.settings.clock;
    }
    events[BLOCKS_EVENT].attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    events[BLOCKS_EVENT].attr.sample_regs_user = register_mask();
    events[BLOCKS_EVENT].attr.sample_stack_user = preload.stack_bytes;
    session.events.count = HEAP_EVENTS;
}

void heap_output_announce(void)
{
    for (unsigned i = 0; i < HEAP_EVENTS; i++) {
        sender_event(i == BLOCKS_EVENT ? "heap-block" : "heap-update",
                     &session.events.items[i].attr, i,
                     i == BLOCKS_EVENT && session.settings.call_graph == CALL_GRAPH_LEAN);
        sender_event_id(i, i + 1);
    }
    sender_event_is_at_calls(BLOCKS_EVENT);
}

void heap_output_read_clock(void)
{
    struct timespec now;

    clock_gettime(session.settings.clock, &now);
    clock_time = ((uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec) >> HEAP_TICK_SHIFT;
}

/* Synthesized records have this time too. */
void heap_output_set_time(uint32_t ticks)
{
    int32_t age = (int32_t)((uint32_t)clock_time - ticks);

    synthesize_after((clock_time - (uint32_t)MAX(age, 0)) << HEAP_TICK_SHIFT);
}

void heap_output_set_time_to_clock(void)
{
    heap_output_set_time((uint32_t)clock_time);
}

uint64_t heap_output_time(void)
{
    return synthesized_trailer.time;
}

/* The serial number counts those that the sender drops too, so that the desk misses them. */
static void send_sample(unsigned event, unsigned kind, unsigned index, const uint64_t *end)
{
    sample.header.type = PERF_RECORD_SAMPLE;
    sample.header.size = (uint16_t)((const char *)end - (const char *)&sample);
    sample.time = heap_output_time();
    sample.address = heap_address(next_serial++, kind, index);
    sample.id = event + 1;
    sender_sample(&sample.header, event, 0, false);
}

uint32_t heap_output_block(unsigned index, const struct heap_slot *slot,
                           const struct heap_contents *contents)
{
    /* The mask has no gap below any register that we set, so its number is its index. */
    uint64_t *registers = sample.rest + 1, *stack = registers;
    size_t size = contents ? slot->size - sizeof *contents : 0, words = size / 8 + 1;

    for (uint64_t mask = register_mask(); mask; mask &= mask - 1)
        *stack++ = 0;
    sample.header.misc = PERF_RECORD_MISC_USER | (contents ? 0 : MISC_BACKUP_SAMPLE);
    sample.process = slot->process;
    sample.thread = slot->thread;
    sample.period = slot->weight;
    sample.rest[0] = sizeof(void *) == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32;
    sample.ip =
        registers[sizeof(void *) == 8 && native_cpu.is_arm ? PERF_REG_ARM64_PC : native_cpu.pc] =
            slot->pc;
    registers[sizeof(void *) == 8 && native_cpu.is_arm ? PERF_REG_ARM64_SP : native_cpu.sp] =
        slot->sp;
    if (contents) {
        registers[FRAME_POINTER_NUMBER] = contents->frame_pointers[0];
        registers[OTHER_FRAME_POINTER_NUMBER] = contents->frame_pointers[1];
        memcpy(stack + 1, contents->bytes, size);
    }
    stack[0] = 8 * words;
    stack[1 + words] = size;
    send_sample(BLOCKS_EVENT, slot->kind, index, stack + 2 + words);
    return (uint32_t)next_serial - 1;
}

void heap_output_update(uint32_t process, unsigned kind, unsigned index, uint64_t bytes,
                        uint16_t serial)
{
    sample.header.misc = PERF_RECORD_MISC_USER;
    sample.ip = serial;
    sample.process = sample.thread = process;
    sample.period = bytes;
    send_sample(UPDATES_EVENT, kind, index, sample.rest);
}
