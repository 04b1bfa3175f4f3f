#include "shared/stream/codec.h"

#include "shared/perf_abi.h"

/* Each item starts with a head byte. For a sample that is its origin's slot and the three flags.
 * The values past the last slot stand for the other kinds of item. */
enum {
    HEAD_NEW_ORIGIN = CODEC_ORIGINS,
    HEAD_RECORD,
    HEAD_MESSAGE,
    HEAD_SLOT = 31, /* A mask. */
    HEAD_KERNEL = 32,
    HEAD_NEW_PERIOD = 64,
    HEAD_AFTER_ANY = 128,           /* The time follows the last sample, not the origin's last. */
    HEAD_REPEAT = HEAD_RECORD | 32, /* A template's slot follows. */
    HEAD_NEW_TEMPLATE = HEAD_RECORD | 64,
    USER_OR_KERNEL = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_KERNEL,
    /* An identity has no IP and no time, so their words hold the event's index and `misc`. */
    IDENTITY_EVENT = WORD_IP,
    IDENTITY_MISC = WORD_TIME,
    MESSAGE_MAX = 1 << 20,
    READ_WORDS_MAX = 8192, /* No record holds more. */
};

void codec_reset(struct codec *codec)
{
    memset(&codec->history, 0, sizeof codec->history);
    if (codec->used_predictor_table)
        memset(&codec->predictor_table, 0, sizeof codec->predictor_table);
    if (codec->used_stack_mirror)
        memset(codec->stack_mirror, 0, sizeof codec->stack_mirror);
    codec->columns.bits = 0;
    codec->columns.bit_count = 0;
}

/* Codes a new origin, as its difference from the one before, and returns its slot. Slots are reused
 * in turn. A new origin inherits the last one's timing, as the best guess at its own. */
static unsigned code_origin(struct codec *codec, const uint64_t *identity)
{
    struct codec_history *history = &codec->history;
    unsigned before = (history->origin_count + CODEC_ORIGINS - 1) % CODEC_ORIGINS;
    unsigned slot = history->origin_count++ % CODEC_ORIGINS;
    struct sample_origin *origin = &history->origins[slot];

    *origin = history->origins[before];
    for (unsigned i = 0; i < SAMPLE_WORDS; i++) {
        /* By halves, since the pid and the tid share a word, and change apart. */
        for (unsigned shift = 0; shift < 64; shift += 32) {
            uint64_t half = history->identity[i] >> shift & UINT32_MAX;

            history->identity[i] ^= half << shift;
            half = column_delta(&codec->columns, &half, identity[i] >> shift & UINT32_MAX);
            history->identity[i] |= (half & UINT32_MAX) << shift;
        }
        origin->identity[i] = history->identity[i];
    }
    return slot;
}

/* Thinning makes periods multiples of one unit, so the multiplier travels. A multiplier of 0 says
 * that a new unit follows, which is then the period. */
static void code_period(struct columns *columns, struct sample_origin *origin, uint64_t period)
{
    uint32_t unit = (uint32_t)origin->unit;
    bool divides = unit && period <= UINT32_MAX && (uint32_t)period % unit == 0;
    uint64_t times = column_number(columns, COLUMN_GAP, divides ? (uint32_t)period / unit : 0);

    if (!times)
        origin->unit += zigzag_decode(
            column_magnitude(columns, COLUMN_SIZE, zigzag_encode(period - origin->unit)));
    origin->period = times ? times * unit : origin->unit;
}

static uint64_t time_error(const struct codec *codec, const struct sample_origin *origin,
                           bool after_any, uint64_t interval, uint64_t time)
{
    return zigzag_encode(time - (after_any ? codec->history.time : origin->time) - interval);
}

/* Codes the time between two samples, as the error of `guess`. A board's clock often advances in
 * ticks of many nanoseconds, so the error is counted in ticks, plus one. A 0 says that the interval
 * is no multiple of the tick: the error then follows in nanoseconds, and the tick is corrected. */
static uint64_t code_interval(struct codec *codec, uint64_t guess, uint64_t interval)
{
    uint32_t tick = codec->history.tick;
    uint64_t guessed_ticks = tick ? (uint32_t)guess / tick : 0;
    bool divides = tick && interval <= UINT32_MAX && (uint32_t)interval % tick == 0;
    uint64_t error = divides ? 1 + zigzag_encode((uint32_t)interval / tick - guessed_ticks) : 0;

    error = column_magnitude(&codec->columns, COLUMN_SIZE, error);
    if (error)
        return (guessed_ticks + zigzag_decode(error - 1)) * tick;
    error = column_magnitude(&codec->columns, COLUMN_SIZE, zigzag_encode(interval - guess));
    interval = guess + zigzag_decode(error);
    /* Euclid's algorithm. */
    for (uint32_t rest = interval <= UINT32_MAX ? (uint32_t)interval : 0; rest;) {
        uint32_t next = codec->history.tick % rest;

        codec->history.tick = rest;
        rest = next;
    }
    return interval;
}

/* The counter values of PERF_SAMPLE_READ, each as its change since the last sample. */
static void code_read(struct codec *codec, struct sample_span *read, struct codec_item *item)
{
    unsigned count =
        (unsigned)column_number(&codec->columns, COLUMN_DATA, read->size / 8) % READ_WORDS_MAX;

    for (size_t i = 0; i < count && !codec->columns.failed; i++) {
        uint64_t word = item ? 0 : bytes_u64(read->bytes + i * 8, codec->big_endian);

        word = column_delta(&codec->columns, &codec->history.read[i % CODEC_READ_WORDS], word);
        if (item)
            bytes_store(item->read + i * 8, word, 8, codec->big_endian);
    }
    if (item)
        *read = (struct sample_span){item->read, count * 8};
}

/* The period, the time, the IP and the data address. The origin has the other words. */
static void code_words(struct codec *codec, unsigned head, const struct sample_layout *layout,
                       uint64_t *words)
{
    struct columns *columns = &codec->columns;
    struct codec_history *history = &codec->history;
    struct sample_origin *origin = &history->origins[head & HEAD_SLOT];

    if (head & HEAD_NEW_PERIOD)
        code_period(columns, origin, words[WORD_PERIOD]);
    words[WORD_PERIOD] = origin->period;

    /* A clock fires after its period. Any other event is guessed to keep its pace. */
    uint64_t interval = layout->is_clock ? origin->period : origin->interval;
    uint64_t base = head & HEAD_AFTER_ANY ? history->time : origin->time;

    origin->interval = code_interval(codec, interval, words[WORD_TIME] - base);
    words[WORD_TIME] = history->time = origin->time = base + origin->interval;
    words[WORD_IP] = address_of_id(&history->addresses, address_code(&history->addresses, columns,
                                                                     ADDRESS_LEAF, words[WORD_IP]));
    if (sample_has_word(layout, WORD_ADDRESS))
        words[WORD_ADDRESS] = column_delta(columns, &history->address, words[WORD_ADDRESS]);
}

static void code_span(struct columns *columns, struct sample_span *span)
{
    span->size = (uint16_t)column_number(columns, COLUMN_DATA, span->size);
    span->bytes = column_bytes(columns, span->bytes, span->size);
}

static void code_sample(struct codec *codec, unsigned head, const struct sample_layout *layout,
                        struct sample_parts *parts, const struct lean_filter *filter,
                        struct codec_item *item)
{
    struct columns *columns = &codec->columns;

    code_words(codec, head, layout, parts->words);
    if (layout->sample_type & PERF_SAMPLE_READ)
        code_read(codec, &parts->read, item);
    if (layout->sample_type & PERF_SAMPLE_CALLCHAIN)
        codec_code_chain(codec, parts, item);
    if (layout->sample_type & PERF_SAMPLE_RAW)
        code_span(columns, &parts->raw);
    if (layout->sample_type & PERF_SAMPLE_WEIGHT)
        parts->weight = column_number(columns, COLUMN_DATA, parts->weight);
    if (layout->sample_type & PERF_SAMPLE_DATA_SRC)
        parts->data_source = column_number(columns, COLUMN_DATA, parts->data_source);
    if (layout->sample_type & PERF_SAMPLE_REGS_INTR)
        code_span(columns, &parts->interrupt_registers);
    if (layout->lean)
        codec_code_lean(codec, layout, parts, filter, item);
    else
        codec_code_copy(codec, layout, parts, item);
}

/* This runs for every sample, and musl's memcmp() takes a byte at a time. */
static bool is_same_origin(const uint64_t *one, const uint64_t *other)
{
    for (const uint64_t *end = one + SAMPLE_WORDS; one < end; one++, other++)
        if (*one != *other)
            return false;
    return true;
}

/* Returns the slot of the sample's origin, after coding that if it is new. Kernel and user samples
 * share an origin, and differ by HEAD_KERNEL. */
static unsigned put_origin(struct codec *codec, unsigned event, const struct sample_parts *parts,
                           bool in_kernel)
{
    const struct codec_history *history = &codec->history;
    uint64_t identity[SAMPLE_WORDS];

    memcpy(identity, parts->words, sizeof identity);
    identity[IDENTITY_EVENT] = event;
    identity[IDENTITY_MISC] = parts->misc ^ (in_kernel ? USER_OR_KERNEL : 0);
    identity[WORD_ADDRESS] = identity[WORD_PERIOD] = 0;
    for (unsigned slot = 0; slot < CODEC_ORIGINS && slot < history->origin_count; slot++)
        if (is_same_origin(history->origins[slot].identity, identity))
            return slot;
    column_byte(&codec->columns, COLUMN_HEAD, HEAD_NEW_ORIGIN);
    return code_origin(codec, identity);
}

void codec_put_sample(struct codec *codec, unsigned event, struct sample_parts *parts,
                      const struct lean_filter *filter)
{
    const struct sample_layout *layout = &codec->layouts[event];
    bool in_kernel = (parts->misc & USER_OR_KERNEL) == PERF_RECORD_MISC_KERNEL;
    unsigned head = put_origin(codec, event, parts, in_kernel);
    const struct sample_origin *origin = &codec->history.origins[head];
    uint64_t interval = layout->is_clock ? parts->words[WORD_PERIOD] : origin->interval;
    uint64_t time = parts->words[WORD_TIME];

    if (in_kernel)
        head |= HEAD_KERNEL;
    if (parts->words[WORD_PERIOD] != origin->period)
        head |= HEAD_NEW_PERIOD;
    /* Threads that take turns on a CPU are predicted better from whichever ran last. */
    if (time_error(codec, origin, true, interval, time) <
        time_error(codec, origin, false, interval, time) / 8)
        head |= HEAD_AFTER_ANY;
    column_byte(&codec->columns, COLUMN_HEAD, head);
    code_sample(codec, head, layout, parts, filter, NULL);
}

void codec_put_record(struct codec *codec, const void *record, size_t size)
{
    column_byte(&codec->columns, COLUMN_HEAD, HEAD_RECORD);
    column_bytes(&codec->columns, record, size);
}

static uint64_t code_repeat_time(struct codec *codec, struct record_template *template,
                                 uint64_t time)
{
    template->interval = code_interval(codec, template->interval, time - codec->history.time);
    return codec->history.time += template->interval;
}

/* Slots are used in turn. Returns false if the template makes no sense. */
static bool code_template(struct codec *codec, struct record_template *template)
{
    struct columns *columns = &codec->columns;
    const uint8_t *bytes;

    codec->history.template_count++;
    template->interval = 0;
    template->size = (uint8_t)column_byte(columns, COLUMN_DATA, template->size);
    template->time_at = (uint8_t)column_byte(columns, COLUMN_DATA, template->time_at);
    if (template->size > sizeof template->bytes ||
        template->time_at < sizeof(struct perf_event_header) ||
        template->time_at + sizeof(uint64_t) > template->size)
        return false;
    bytes = column_bytes(columns, template->bytes, template->size);
    return bytes && memmove(template->bytes, bytes, template->size);
}

void codec_put_repeat(struct codec *codec, const void *record, size_t size, unsigned time_at)
{
    struct record_template wanted = {.size = (uint8_t)size, .time_at = (uint8_t)time_at};
    unsigned count = codec->history.template_count, slot = 0;

    if (size > sizeof wanted.bytes) {
        codec_put_record(codec, record, size);
        return;
    }
    memcpy(wanted.bytes, record, size);
    memset(wanted.bytes + time_at, 0, sizeof(uint64_t));
    for (size_t at = 0; at < size; at += sizeof(uint32_t))
        wanted.hash = wanted.hash * 33 + bytes_u32(wanted.bytes + at, codec->big_endian);
    for (; slot < count && slot < CODEC_TEMPLATES; slot++)
        if (codec->templates[slot].hash == wanted.hash &&
            memcmp(codec->templates[slot].bytes, wanted.bytes, size) == 0)
            break;
    if (slot < count && slot < CODEC_TEMPLATES) {
        column_byte(&codec->columns, COLUMN_HEAD, HEAD_REPEAT);
        column_byte(&codec->columns, COLUMN_HEAD, slot);
    } else {
        slot = count % CODEC_TEMPLATES;
        codec->templates[slot] = wanted;
        column_byte(&codec->columns, COLUMN_HEAD, HEAD_NEW_TEMPLATE);
        code_template(codec, &codec->templates[slot]);
    }
    code_repeat_time(codec, &codec->templates[slot],
                     bytes_u64((const uint8_t *)record + time_at, codec->big_endian));
}

void codec_put_message(struct codec *codec, enum message_type type, const void *fields,
                       size_t fields_size, const void *tail, size_t tail_size)
{
    column_byte(&codec->columns, COLUMN_HEAD, HEAD_MESSAGE);
    column_byte(&codec->columns, COLUMN_DATA, type);
    column_number(&codec->columns, COLUMN_DATA, fields_size + tail_size);
    column_bytes(&codec->columns, fields, fields_size);
    column_bytes(&codec->columns, tail, tail_size);
}

static bool get_message(struct columns *columns, struct codec_item *item)
{
    item->message = column_byte(columns, COLUMN_DATA, 0);
    item->size = (size_t)column_number(columns, COLUMN_DATA, 0);
    item->bytes = column_bytes(columns, NULL, item->size);
    return item->message && item->size <= MESSAGE_MAX;
}

static bool get_record(struct codec *codec, struct codec_item *item)
{
    const size_t header_size = sizeof(struct perf_event_header);

    item->bytes = column_bytes(&codec->columns, NULL, header_size);
    if (!item->bytes)
        return false;
    item->is_sample = bytes_u32(item->bytes, codec->big_endian) == PERF_RECORD_SAMPLE;
    item->size = bytes_u16(item->bytes + 6, codec->big_endian);
    return item->size >= header_size &&
           column_bytes(&codec->columns, NULL, item->size - header_size);
}

static bool get_repeat(struct codec *codec, unsigned head, struct codec_item *item)
{
    unsigned slot = head == HEAD_REPEAT ? column_byte(&codec->columns, COLUMN_HEAD, 0)
                                        : codec->history.template_count % CODEC_TEMPLATES;
    struct record_template *template = &codec->templates[slot];

    if (head == HEAD_REPEAT ? slot >= codec->history.template_count
                            : !code_template(codec, template))
        return false;
    item->bytes = memcpy(item->record, template->bytes, template->size);
    item->size = template->size;
    item->is_sample = bytes_u32(item->bytes, codec->big_endian) == PERF_RECORD_SAMPLE;
    bytes_store(item->record + template->time_at, code_repeat_time(codec, template, 0),
                sizeof(uint64_t), codec->big_endian);
    return bytes_u16(item->bytes + 6, codec->big_endian) == item->size;
}

static bool get_sample(struct codec *codec, unsigned head, struct codec_item *item)
{
    const uint64_t *identity = codec->history.origins[head & HEAD_SLOT].identity;
    struct sample_parts parts = {.misc = (uint16_t)identity[IDENTITY_MISC] ^
                                         (head & HEAD_KERNEL ? USER_OR_KERNEL : 0)};

    if (identity[IDENTITY_EVENT] >= codec->event_count)
        return false;

    const struct sample_layout *layout = &codec->layouts[identity[IDENTITY_EVENT]];

    memcpy(parts.words, identity, sizeof parts.words);
    code_sample(codec, head, layout, &parts, NULL, item);
    if (codec->columns.failed)
        return false;
    item->is_sample = true;
    item->has_lean = layout->lean;
    item->bytes = item->record;
    item->size = sample_join(layout, &parts, codec->big_endian, item->record);
    return item->size;
}

bool codec_get(struct codec *codec, struct codec_item *item)
{
    static const uint64_t unknown[SAMPLE_WORDS];
    struct columns *columns = &codec->columns;
    unsigned head;
    bool ok;

    if (columns->buffers[COLUMN_HEAD].at == columns->buffers[COLUMN_HEAD].end)
        return false;
    while ((head = column_byte(columns, COLUMN_HEAD, 0)) == HEAD_NEW_ORIGIN)
        code_origin(codec, unknown);
    item->message = 0;
    item->is_sample = item->has_lean = false;
    if (head == HEAD_MESSAGE)
        ok = get_message(columns, item);
    else if (head == HEAD_RECORD)
        ok = get_record(codec, item);
    else if (head == HEAD_REPEAT || head == HEAD_NEW_TEMPLATE)
        ok = get_repeat(codec, head, item);
    else
        ok = (head & HEAD_SLOT) < CODEC_ORIGINS && get_sample(codec, head, item);
    columns->failed |= !ok;
    return !columns->failed;
}
