/* Sends a recording's full stack copies through the agent's codec as lean stacks, once with frame
 * rules and goroutines' frame pointers and once with the filter alone, and compares what the desk
 * unwinds from the two. The rules come from the desk's own maker, and take a while to arrive, as
 * they do on a link. It may have other files than the unwinder, as when a recording is reported on
 * later. */
#include <inttypes.h>
#include <stdio.h>

#include "host/base/memory.h"
#include "host/input/input.h"
#include "host/link/decoder.h"
#include "host/rules/rule_maker.h"
#include "host/unwind/core/unwind_cpu.h"
#include "shared/file_identity.h"
#include "shared/stream/dead_words.h"
#include "shared/stream/goroutine_frames.h"
#include "shared/stream/packer.h"
#include "shared/thread_time.h"
#include "tests/unwind/probe.h"

#define RULE_DELAY_NS UINT64_C(20000000)

struct late_rule {
    uint64_t time;
    struct frame_rule rule;
};

/* An agent, and the desk that hears it. */
struct link_model {
    struct packer packer;
    struct board_code code;
    struct decoder *decoder;
    uint32_t sequence;
    uint64_t bytes, whole;
    struct unwound_stack stack;
};

static struct {
    const struct recording *recording;
    bool lacked_stamps;
    struct machine *machine;
    struct unwinder *unwinder;
    struct rule_maker *maker;
    const struct record *sample;
    struct link_model ruled, plain, *current;
    VEC(struct late_rule) late;
    size_t delivered;
    uint64_t time, samples, different, invented, lacking, walked, rule_bytes, stamps;
} replay;

static void queue_rule(void *context, const struct frame_rule *rule)
{
    (void)context;
    vec_push(&replay.late, (struct late_rule){replay.time + RULE_DELAY_NS, *rule});
}

static void deliver_rules(void)
{
    for (; replay.delivered < replay.late.count &&
           replay.late.items[replay.delivered].time <= replay.time;
         replay.delivered++) {
        uint8_t bytes[RULE_WIRE_MAX];
        size_t size =
            (size_t)(frame_rule_put(bytes, &replay.late.items[replay.delivered].rule, NULL) -
                     bytes);

        frame_rules_take(&replay.ruled.code.rules, cursor_over(bytes, size, false));
        replay.rule_bytes += size;
    }
}

static bool unwind_decoded(void *context, const struct codec_item *item, struct error *error)
{
    struct link_model *link = context;
    struct record record = *replay.sample;

    (void)error;
    record.misc = bytes_u16(item->bytes + offsetof(struct perf_event_header, misc),
                            replay.recording->big_endian);
    record.sample = (struct sample_fields){.ip = record.sample.ip, .lean = &item->lean};
    unwind_sample(replay.unwinder, machine_thread(replay.machine, record.pid, record.tid)->space,
                  &record, &link->stack);
    link->whole += link->stack.end == STACK_WHOLE;
    if (link == &replay.ruled) {
        replay.lacking += item->lean.lacks_rule;
        replay.walked += (record.misc & MISC_FRAME_RULES) != 0;
        rule_maker_take(replay.maker, &record);
        while (rule_maker_guess(replay.maker))
            ;
    }
    return true;
}

static void take_bytes(const uint8_t *bytes, size_t size)
{
    struct link_model *link = replay.current;
    struct error error;

    link->bytes += size;
    for (size_t at = 0; at < size; at += PACKET_PAYLOAD_MAX) {
        struct packet packet = {
            .header = {link->sequence ? PACKET_DATA : PACKET_KEY, true, 1, link->sequence}};

        link->sequence++;
        packet.size = size - at < PACKET_PAYLOAD_MAX ? size - at : PACKET_PAYLOAD_MAX;
        memcpy(packet.payload, bytes + at, packet.size);
        decoder_take(link->decoder, &packet, &error);
    }
}

static void start_link(struct link_model *link)
{
    replay.current = link;
    link->decoder =
        decoder_create("replay", &(struct decoder_sink){unwind_decoded, .context = link});
    link->decoder->has_facts = true;
    link->decoder->recording.big_endian = link->decoder->codec.big_endian =
        link->packer.codec.big_endian = replay.recording->big_endian;
    link->decoder->codec.event_count = 1;
    packer_init(&link->packer, &link->code, take_bytes);
    packer_restart(&link->packer);
}

static void note_task(struct board_code *code, const struct record *record)
{
    const struct mmap_fields *mmap = &record->mmap;
    uint32_t pid = (uint32_t)record->pid;

    if (record->type == PERF_RECORD_MMAP2 && mmap->executable && record->pid != -1) {
        lean_add_code(&code->filter, mmap->start, mmap->length);
        code_maps_add(&code->maps, pid, mmap->start, mmap->length, mmap->offset,
                      code_file_key(mmap->path, (uint32_t)mmap->inode_generation, mmap->start));
    } else if (record->type == PERF_RECORD_FORK && record->pid != record->task.parent_pid) {
        code_maps_fork(&code->maps, pid, (uint32_t)record->task.parent_pid);
    } else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        code_maps_exec(&code->maps, pid);
    }
}

/* Each sample is a batch, so that it is decoded while the mappings are those of its time. */
static void send_sample(struct link_model *link, const struct record *record)
{
    const struct perf_event_attr *attr = &record->event->attr;
    const struct unwind_cpu *cpu = unwind_cpu_find(
        replay.recording->cpu, record->sample.registers_abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8);
    struct sample_layout layout = {
        attr->sample_type, attr->read_format, attr->sample_regs_user, 0, true, .lean = true};
    struct sample_parts parts;

    while (cpu->from_perf(layout.sp_register) != cpu->sp)
        layout.sp_register++;
    replay.current = link;
    link->code.filter.cpu =
        (struct lean_cpu){cpu->perf_pc, .is_arm = replay.recording->cpu->records_mode_bit};
    link->code.filter.cpu.drop_dead_words = cpu->link == REGISTER_NONE ? dead_words_drop : NULL;
    if (link == &replay.ruled && cpu->link == REGISTER_NONE)
        link->code.filter.cpu.mark_goroutine = goroutine_frames_mark;
    link->packer.codec.layouts[0] = link->decoder->codec.layouts[0] = layout;
    link->stack.count = 0;
    if (!sample_split(&layout, record->bytes, record->size, replay.recording->big_endian, &parts))
        return;
    codec_put_sample(&link->packer.codec, 0, &parts);
    packer_flush(&link->packer);
}

static void print_stack(const char *kind, const struct unwound_stack *stack)
{
    printf("%s %d", kind, stack->end);
    for (size_t i = 0; i < stack->count; i++)
        printf(" %" PRIx64, stack->frames[i].ip);
    putchar('\n');
}

static bool starts_with(const struct unwound_stack *stack, const struct unwound_stack *start)
{
    bool same = start->count <= stack->count;

    for (size_t i = 0; same && i < start->count; i++)
        same = stack->frames[i].ip == start->frames[i].ip;
    return same;
}

static bool are_the_same(const struct unwound_stack *one, const struct unwound_stack *other)
{
    return one->count == other->count && one->end == other->end && starts_with(one, other);
}

/* Rules are for files with stamps, which only an agent's recording has. */
static const struct record *with_stamp(const struct record *record, struct record *copy)
{
    if (!replay.lacked_stamps || record->type != PERF_RECORD_MMAP)
        return record;
    *copy = *record;
    copy->type = PERF_RECORD_MMAP2;
    copy->mmap.inode_generation = STAMP_FIRST + replay.stamps++;
    return copy;
}

static void take_record(void *context, const struct record *record)
{
    struct record copy;

    (void)context;
    if (record->type == PERF_RECORD_SAMPLE)
        return;
    record = with_stamp(record, &copy);
    machine_catch_up(replay.machine);
    machine_apply(replay.machine, record);
    rule_maker_take(replay.maker, record);
    note_task(&replay.ruled.code, record);
    note_task(&replay.plain.code, record);
}

static void take_sample(void *context, const struct resolved_sample *sample)
{
    const struct record *record = sample->record;

    (void)context;
    if (!sample->user || !record->sample.registers || !record->sample.stack)
        return;
    replay.sample = record;
    replay.time = record->time;
    replay.samples++;
    replay.ruled.stack.fpu_trap = replay.plain.stack.fpu_trap = sample->user->fpu_trap;
    deliver_rules();
    send_sample(&replay.ruled, record);
    send_sample(&replay.plain, record);
    if (are_the_same(&replay.ruled.stack, &replay.plain.stack))
        return;
    replay.different++;
    replay.invented += replay.ruled.stack.end == STACK_WHOLE ||
                       !starts_with(&replay.plain.stack, &replay.ruled.stack);
    print_stack("with", &replay.ruled.stack);
    print_stack("without", &replay.plain.stack);
}

static void print_totals(void)
{
    printf("total samples %" PRIu64 "\ntotal different %" PRIu64 "\ntotal lacking %" PRIu64 "\n",
           replay.samples, replay.different, replay.lacking);
    printf("total invented %" PRIu64 "\ntotal walked %" PRIu64 "\n", replay.invented,
           replay.walked);
    printf("total whole %" PRIu64 "\ntotal whole_without %" PRIu64 "\n", replay.ruled.whole,
           replay.plain.whole);
    printf("total bytes %" PRIu64 "\ntotal bytes_without %" PRIu64 "\ntotal rule_bytes %" PRIu64
           "\n",
           replay.ruled.bytes, replay.plain.bytes, replay.rule_bytes);
}

int probe_replay(const char *recording, const char *symfs, const char *rules_symfs)
{
    struct pipeline_options options = {.symbols.symfs = {{symfs}, 1}, .jobs = 1};
    struct error error;
    struct input *input = input_open(recording, &options, &error);
    struct resolver *resolver = input ? resolver_create(&options.symbols, &error) : NULL;
    struct resolver *rules_resolver =
        resolver ? resolver_create(&(struct resolver_options){.symfs = {{rules_symfs}, 1}}, &error)
                 : NULL;
    bool done = false;

    if (rules_resolver) {
        replay.lacked_stamps = !input->recording->has_stamps;
        input->recording->has_stamps = true;
        replay.recording = input->recording;
        replay.machine = machine_create(input->recording, resolver);
        replay.unwinder = unwinder_create(input->recording);
        replay.maker = rule_maker_create(input->recording, rules_resolver, queue_rule, NULL);
        start_link(&replay.ruled);
        start_link(&replay.plain);
        done = input_run(
            input, &(struct pipeline_sink){.record = take_record, .sample = take_sample}, &error);
        print_totals();
        rule_maker_destroy(replay.maker);
        resolver_destroy(rules_resolver);
        input_close(input);
    }
    if (!done)
        notice("%s", error.text);
    return !done;
}
