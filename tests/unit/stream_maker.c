#include "tests/unit/stream_maker.h"

#include "host/base/memory.h"
#include "host/base/table.h"

enum { MAKER_FILE = 77 };

static struct stream_maker *current;

uint64_t maker_random(struct stream_maker *maker, uint64_t below)
{
    maker->random = hash_mix(maker->random, 0x1234567) + 1;
    return below ? hash_mix(maker->random, 1) % below : hash_mix(maker->random, 1);
}

static void collect(const uint8_t *bytes, size_t size)
{
    buffer_add(&current->packed, bytes, size);
}

static void add_fact(struct stream_maker *maker, unsigned type, const void *body, size_t size)
{
    buffer_add_int(&maker->facts, type, 1, false);
    buffer_add_int(&maker->facts, size, 2, false);
    buffer_add(&maker->facts, body, size);
}

static void add_event(struct stream_maker *maker, unsigned index, bool lean)
{
    const uint64_t always = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TIME;
    const uint64_t stacks = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    uint64_t optional = maker_random(maker, 0) & (stacks | (PERF_SAMPLE_RAW * 2 - 1));
    struct sample_layout layout = {always | optional | (lean ? stacks : 0),
                                   maker_random(maker, 32),
                                   lean ? 0xffff : maker_random(maker, 0) | 1 << MAKER_SP_REGISTER,
                                   MAKER_SP_REGISTER,
                                   maker_random(maker, 2),
                                   .lean = lean};
    uint8_t body[5 + PERF_ATTR_SIZE_VER5] = {
        index, (lean ? EVENT_LEAN : 0) | (layout.is_clock ? EVENT_CLOCK : 0), MAKER_SP_REGISTER,
        'e'};
    uint8_t *attr = body + 5;

    bytes_store(attr + offsetof(struct perf_event_attr, size), PERF_ATTR_SIZE_VER5, 4,
                maker->big_endian);
    bytes_store(attr + offsetof(struct perf_event_attr, sample_type), layout.sample_type, 8,
                maker->big_endian);
    bytes_store(attr + offsetof(struct perf_event_attr, read_format), layout.read_format, 8,
                maker->big_endian);
    bytes_store(attr + offsetof(struct perf_event_attr, sample_regs_user), layout.registers_mask, 8,
                maker->big_endian);
    add_fact(maker, FACT_EVENT, body, sizeof body);
    add_fact(maker, FACT_IDS, (uint8_t[]){index, 2}, 2);
    maker->packer.codec.layouts[maker->packer.codec.event_count++] = layout;
}

static void put_counts(struct stream_maker *maker, enum message_type type)
{
    uint8_t fields[1 + STREAM_COUNTS * VARINT_MAX] = {0};
    uint8_t *end = fields + (type == MESSAGE_DONE);

    for (unsigned i = 0; i < STREAM_COUNTS; i++)
        end = varint_put(end, maker->counts[i]);
    codec_put_message(&maker->packer.codec, type, fields, (size_t)(end - fields), "", 0);
}

static void start_segment(struct stream_maker *maker)
{
    maker->key_due = true;
    packer_restart(&maker->packer);
    put_counts(maker, MESSAGE_COUNTS);
    codec_put_message(&maker->packer.codec, MESSAGE_FACTS, maker->facts.items, maker->facts.count,
                      "", 0);
}

struct stream_maker *maker_create(uint64_t seed, bool big_endian, bool lean)
{
    struct stream_maker *maker = current = memory_alloc(1, sizeof *maker);
    uint8_t system[] = "?\4\100\2\2\100armv7l\0006.1\0board\0000.1";

    maker->random = seed;
    maker->tick = 1;
    maker->packer.codec.big_endian = maker->big_endian = big_endian;
    system[0] = big_endian;
    maker->code.filter.cpu = (struct lean_cpu){15, .is_arm = true};
    lean_add_code(&maker->code.filter, MAKER_CODE, MAKER_CODE_SIZE);
    /* Samples are of the processes 0 and 1, and sometimes of another. */
    code_maps_add(&maker->code.maps, 1, MAKER_CODE, MAKER_CODE_SIZE, 0, MAKER_FILE);
    add_fact(maker, FACT_SYSTEM, system, sizeof system);
    for (unsigned i = 0; i < MAKER_EVENTS; i++)
        add_event(maker, i, lean);
    packer_init(&maker->packer, &maker->code, collect);
    start_segment(maker);
    return maker;
}

void maker_destroy(struct stream_maker *maker)
{
    vec_deinit(&maker->facts);
    vec_deinit(&maker->packed);
    vec_deinit(&maker->record);
    vec_deinit(&maker->packets);
    free(maker);
}

static void put(struct stream_maker *maker, uint64_t value, unsigned size)
{
    buffer_add_int(&maker->record, value, size, maker->big_endian);
}

/* A mix of what repeats, what is near and what is wild, to reach every path of the codec. */
static uint64_t some_word(struct stream_maker *maker, uint64_t sp)
{
    switch (maker_random(maker, 8)) {
    case 0:
        return maker_random(maker, 0);
    case 1:
        return MAKER_CODE + maker_random(maker, MAKER_CODE_SIZE);
    case 2:
        return sp + 4 * maker_random(maker, 2000);
    case 3:
        return maker_random(maker, 100);
    default:
        return MAKER_CODE + 0x1001 * maker_random(maker, 12);
    }
}

static void put_words(struct stream_maker *maker, uint64_t count, uint64_t sp)
{
    while (count--)
        put(maker, some_word(maker, sp), 8);
}

static void put_read(struct stream_maker *maker, uint64_t format)
{
    uint64_t members = format & PERF_FORMAT_GROUP ? 1 + maker_random(maker, 20) : 1;

    if (format & PERF_FORMAT_GROUP)
        put(maker, members, 8);
    put_words(maker,
              __builtin_popcountll(format & 3) + members * (1 + __builtin_popcountll(format & 20)),
              0);
}

static void put_user_state(struct stream_maker *maker, const struct sample_layout *layout)
{
    uint64_t abi = maker_random(maker, 16) ? 1 + maker_random(maker, 2) : 0;
    size_t depth = 8 * maker_random(maker, sizeof maker->stack / 8);
    uint64_t sp = 0x7e000000 + depth;
    size_t room = abi ? 2048 : 0;
    size_t copied = sizeof maker->stack - depth < room ? sizeof maker->stack - depth : room;

    /* A copy that runs into the top of the stack may stop a little short of it. */
    if (copied < room && copied > 32)
        copied -= 4 * maker_random(maker, 8);
    if (layout->sample_type & PERF_SAMPLE_REGS_USER) {
        put(maker, abi, 8);
        for (unsigned i = 0; abi && i < 64; i++)
            if (layout->registers_mask >> i & 1)
                put(maker, i == MAKER_SP_REGISTER ? sp : some_word(maker, sp), 8);
    }
    for (unsigned i = 0; i < 4; i++)
        bytes_store(maker->stack + 8 * maker_random(maker, sizeof maker->stack / 8),
                    some_word(maker, sp), 8, maker->big_endian);
    /* Parts of ARM's signal packets: a stack pointer, and two words on a pc and the status. */
    for (unsigned i = 0; i < 3; i++) {
        const uint64_t parts[] = {0x7e001000, 0, MAKER_CODE + 4, 0x10};
        uint64_t word = maker_random(maker, sizeof maker->stack / 4) & ~UINT64_C(0x3c);

        bytes_store(maker->stack + 4 * word, maker_random(maker, 4) ? parts[word % 4] : 0, 4,
                    maker->big_endian);
    }
    if (!(layout->sample_type & PERF_SAMPLE_STACK_USER))
        return;
    put(maker, room, 8);
    if (room) {
        memcpy(memset(buffer_extend(&maker->record, room), 0, room), maker->stack + depth, copied);
        put(maker, copied, 8);
    }
}

static void start_record(struct stream_maker *maker, uint32_t type)
{
    maker->record.count = 0;
    put(maker, type, 4);
    put(maker, maker_random(maker, 20) ? 1 + maker_random(maker, 2) : maker_random(maker, 0), 2);
    put(maker, 0, 2);
}

static const uint8_t *end_record(struct stream_maker *maker)
{
    bytes_store(maker->record.items + 6, maker->record.count, 2, maker->big_endian);
    return (const uint8_t *)maker->record.items;
}

static uint64_t sample_word(struct stream_maker *maker, enum sample_word word, unsigned event)
{
    if (word == WORD_IDENTIFIER || word == WORD_ID)
        return event + 1;
    if (!maker_random(maker, 30))
        return maker_random(maker, 0);
    if (word == WORD_TIME)
        return maker->time += (1000000 + maker_random(maker, 5000)) / maker->tick * maker->tick;
    if (word == WORD_TID)
        return maker_random(maker, 2) * 0x100000001;
    if (word == WORD_PERIOD)
        return 1000000 * (1 + maker_random(maker, 3));
    return word == WORD_IP || word == WORD_ADDRESS ? some_word(maker, 0) : maker_random(maker, 2);
}

unsigned maker_add_sample(struct stream_maker *maker)
{
    unsigned event = (unsigned)maker_random(maker, MAKER_EVENTS);
    struct codec *codec = &maker->packer.codec;
    const struct sample_layout *layout = &codec->layouts[event];
    uint64_t length = maker_random(maker, 12);
    struct sample_parts parts;

    start_record(maker, PERF_RECORD_SAMPLE);
    for (unsigned word = 0; word < SAMPLE_WORDS; word++) {
        if (word == WORD_TIME)
            maker->time_at = (unsigned)maker->record.count;
        if (sample_has_word(layout, word))
            put(maker, sample_word(maker, word, event), 8);
    }
    if (layout->sample_type & PERF_SAMPLE_READ)
        put_read(maker, layout->read_format);
    if (layout->sample_type & PERF_SAMPLE_CALLCHAIN) {
        put(maker, length, 8);
        put_words(maker, length, 0);
    }
    if (layout->sample_type & PERF_SAMPLE_RAW) {
        put(maker, 4 + length * 8, 4);
        put(maker, maker_random(maker, 0), 4);
        put_words(maker, length, 0);
    }
    put_user_state(maker, layout);
    /* A field that the codec doesn't know. */
    if (!layout->lean && !maker_random(maker, 50))
        put_words(maker, 1, 0);
    if (sample_split(layout, end_record(maker), maker->record.count, maker->big_endian, &parts))
        codec_put_sample(codec, event, &parts);
    else
        codec_put_record(codec, maker->record.items, maker->record.count, maker->time_at);
    maker->counts[COUNT_SAMPLES]++;
    return event;
}

void maker_add_other(struct stream_maker *maker)
{
    start_record(maker, PERF_RECORD_SAMPLE + 1 + (uint32_t)maker_random(maker, 50));
    put_words(maker, maker_random(maker, maker_random(maker, 200) ? 12 : 8000), 0);
    codec_put_record(&maker->packer.codec, end_record(maker), maker->record.count, 0);
    maker->counts[COUNT_OTHERS]++;
}

static void put_ids(struct stream_maker *maker, unsigned count)
{
    while (count--)
        put(maker, maker_random(maker, 10) ? 100 + maker_random(maker, 3) : maker_random(maker, 0),
            4);
}

void maker_add_task_record(struct stream_maker *maker)
{
    static const uint32_t types[] = {PERF_RECORD_FORK, PERF_RECORD_EXIT, PERF_RECORD_COMM,
                                     PERF_RECORD_MMAP2, PERF_RECORD_SWITCH};
    uint32_t type = types[maker_random(maker, COUNT_OF(types))];
    uint64_t file = maker_random(maker, maker_random(maker, 5) ? 4 : 1000);

    start_record(maker, type);
    put_ids(maker, type == PERF_RECORD_SWITCH ? 0 : 2);
    if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
        put_ids(maker, 2);
        put(maker, sample_word(maker, WORD_TIME, 0), 8);
    } else if (type != PERF_RECORD_SWITCH) {
        put(maker, some_word(maker, 0) << 12 * !!maker_random(maker, 9), 8);
        for (uint64_t words = maker_random(maker, 50) ? 8 : 100; words; words--)
            put(maker, file, 8);
    }
    put_ids(maker, 2);

    unsigned time_at = maker->time_at = (unsigned)maker->record.count;

    put(maker, sample_word(maker, WORD_TIME, 0), 8);
    for (uint64_t words = maker_random(maker, 4); words; words--)
        put(maker, maker_random(maker, 2), 8);
    if (type == PERF_RECORD_SWITCH)
        codec_put_repeat(&maker->packer.codec, end_record(maker), maker->record.count, time_at);
    else
        codec_put_task_record(&maker->packer.codec, end_record(maker), maker->record.count, time_at,
                              (uint32_t)file);
    maker->counts[COUNT_OTHERS]++;
}

static int16_t some_distance(struct stream_maker *maker, int usual)
{
    return (int16_t)(maker_random(maker, 10)
                         ? usual
                         : (int)maker_random(maker, 0) >> maker_random(maker, 31));
}

static uint8_t some_register(struct stream_maker *maker)
{
    return maker_random(maker, 4) ? NO_REGISTER : (uint8_t)maker_random(maker, NO_REGISTER);
}

void maker_add_rules(struct stream_maker *maker)
{
    for (uint32_t offset = 0; offset < MAKER_CODE_SIZE; offset += RULE_BLOCK_SIZE) {
        const struct frame_rule rule = {
            {frame_rule_tag(MAKER_FILE, offset, false), UINT32_MAX, 0, RULE_BLOCK_SIZE - 1, true,
             0},
            {.size = some_distance(maker, 2 * (int)maker_random(maker, 4)),
             .base_offset = some_distance(maker, 2),
             .return_slot = some_distance(maker, -2),
             .saved_slots = {some_distance(maker, -1), some_distance(maker, -3)},
             .base = some_register(maker),
             .return_register = some_register(maker),
             .saved = {some_register(maker), some_register(maker), NO_REGISTER},
             .is_root = !maker_random(maker, 4)}};
        uint8_t bytes[RULE_WIRE_MAX];

        frame_rules_take(
            &maker->code.rules,
            cursor_over(bytes, (size_t)(frame_rule_put(bytes, &rule, NULL) - bytes), false));
    }
}

void maker_flush(struct stream_maker *maker, bool new_key)
{
    packer_flush(&maker->packer);
    for (size_t at = 0; at < maker->packed.count; at += PACKET_PAYLOAD_MAX) {
        size_t left = maker->packed.count - at;
        struct packet packet = {.header = {maker->key_due ? PACKET_KEY : PACKET_DATA, false, 7,
                                           (uint32_t)maker->packets.count},
                                .size = left < PACKET_PAYLOAD_MAX ? left : PACKET_PAYLOAD_MAX};

        memcpy(packet.payload, maker->packed.items + at, packet.size);
        vec_push(&maker->packets, packet);
        maker->key_due = false;
    }
    maker->packed.count = 0;
    if (new_key)
        start_segment(maker);
}

void maker_finish(struct stream_maker *maker)
{
    put_counts(maker, MESSAGE_DONE);
    maker_flush(maker, false);
}

void maker_encode(const struct stream_maker *maker, struct buffer *wire)
{
    uint8_t bytes[PACKET_WIRE_MAX];

    vec_each(packet, &maker->packets)
        buffer_add(wire, bytes,
                   packet_encode(bytes, &packet->header, packet->payload, packet->size));
}
