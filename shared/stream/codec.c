/* The codec's entry points, and the order in which a sample's fields are coded. */
#include "shared/perf_abi.h"
#include "shared/sparse.h"
#include "shared/stream/codec_parts.h"
#include "shared/stream/small_hash.h"

enum {
    USER_OR_KERNEL = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_KERNEL,
    /* An identity has no IP and no time, so their words hold the event's index and `misc`. */
    IDENTITY_EVENT = WORD_IP,
    IDENTITY_MISC = WORD_TIME,
    /* So many mispredicted pointers in a sample are normal, and no sign of crowded tables. */
    USUAL_SURPRISES = 10,
    READ_WORDS_MAX = 8192, /* No record holds more. */
};

/* Only the initial size of each table is cleared: double_tables() overwrites the rest before
 * use. */
void codec_reset(struct codec *codec)
{
    sparse_clear(&codec->history,
                 offsetof(struct codec_history, addresses.offsets[ADDRESS_OFFSET_NODES]));
    if (codec->used_predictor_table)
        sparse_clear(&codec->predictor_table,
                     offsetof(struct predictor_table, buckets[PREDICTOR_BUCKETS]));
    if (codec->used_stack_mirror)
        sparse_clear(codec->stack_mirror, sizeof codec->stack_mirror);
    codec->used_stack_mirror = false;
}

/* Doubles the two hash tables by copying each into its new upper half, so that an entry is found
 * whatever the new bit of its index is. False if they are at their largest. */
static bool double_tables(struct codec *codec)
{
    struct address_table *addresses = &codec->history.addresses;
    struct predictor_bucket *buckets = codec->predictor_table.buckets;
    size_t node_count = ADDRESS_OFFSET_NODES << addresses->doublings;
    size_t bucket_count = PREDICTOR_BUCKETS << addresses->doublings;

    if (addresses->doublings == TABLE_DOUBLINGS_MAX)
        return false;
    memcpy(addresses->offsets + node_count, addresses->offsets, node_count * sizeof(probability));
    memcpy(buckets + bucket_count, buckets, bucket_count * sizeof *buckets);
    addresses->doublings++;
    return true;
}

/* The encoder doubles the tables, and tells the decoder, once the mispredictions beyond the usual
 * outnumber the buckets. Only a 64-bit agent does: its board has the memory, and programs that
 * large. */
static void grow_if_crowded(struct codec *codec)
{
    uint32_t *surprises = &codec->predictor_table.surprises;

    if (sizeof(long) < sizeof(uint64_t) || !codec->used_predictor_table)
        return;
    *surprises -= *surprises < USUAL_SURPRISES ? *surprises : USUAL_SURPRISES;
    if (*surprises >> codec->history.addresses.doublings > PREDICTOR_BUCKETS &&
        double_tables(codec)) {
        code_item_symbol(codec, ITEM_DOUBLE_TABLES);
        *surprises = 0;
    }
}

/* An item's symbol is guessed from the two symbols before it. */
unsigned code_item_symbol(struct codec *codec, unsigned symbol)
{
    struct codec_models *models = &codec->history.models;
    uint16_t *last = codec->history.last_items;
    uint16_t *guess = &models->item_guesses[(uint8_t)small_hash(last[0], (uint32_t)last[1] << 16)];

    codec->item_count++;
    symbol = code_guess(&codec->coder, &models->items, guess, symbol);
    last[1] = last[0];
    return last[0] = (uint16_t)symbol;
}

/* Codes a sample's WORD_TID: the tid, and then the pid, which is expected to be the same. Returns
 * the `owner` of the process, which code_expected_task() has moved to the front if it differs. */
static uint32_t code_origin_task(struct codec *codec, uint64_t *word)
{
    const struct recent_task task =
        *code_task(codec, ROLE_SAMPLED, codec_process_in(codec, *word << 32 | *word >> 32));
    uint64_t process =
        code_expected_task(codec, ROLE_SAMPLED, task.id, codec_process_in(codec, *word));

    *word = codec->big_endian ? process << 32 | task.id : (uint64_t)task.id << 32 | process;
    return process == task.id ? task.owner : codec->history.tasks[0].owner;
}

/* Codes a new origin, as its difference from the last sample's, and returns its slot. Slots are
 * reused in turn. A new origin inherits that one's timing, as the best guess at its own. */
static unsigned code_origin(struct codec *codec, const uint64_t *identity)
{
    struct codec_history *history = &codec->history;
    unsigned slot = history->origin_count++ % CODEC_ORIGINS;
    struct sample_origin *origin = &history->origins[slot];

    *origin = history->origins[history->last_origin];
    for (unsigned i = 0; i < SAMPLE_WORDS; i++)
        if (i != WORD_TID && i != WORD_ADDRESS && i != WORD_PERIOD)
            code_change(&codec->coder, &history->models.identity[i], &origin->identity[i],
                        identity[i]);
    origin->identity[WORD_TID] = identity[WORD_TID];
    origin->owner = code_origin_task(codec, &origin->identity[WORD_TID]);
    return slot;
}

/* The counter values of PERF_SAMPLE_READ, each as its change since the last sample. */
static void code_read(struct codec *codec, struct sample_span *read, struct codec_item *item)
{
    struct codec_history *history = &codec->history;
    struct coder *coder = &codec->coder;
    unsigned count =
        (unsigned)code_number(coder, &history->models.sizes, read->size / 8) % READ_WORDS_MAX;

    for (size_t i = 0; i < count && !coder->failed; i++) {
        uint64_t word = item ? 0 : bytes_u64(read->bytes + i * 8, codec->big_endian);

        word =
            code_change(coder, &history->models.read, &history->read[i % CODEC_READ_WORDS], word);
        if (item)
            bytes_store(item->read + i * 8, word, 8, codec->big_endian);
    }
    if (item)
        *read = (struct sample_span){item->read, count * 8};
}

static void code_span(struct codec *codec, struct sample_span *span)
{
    span->size = (uint16_t)code_data_number(&codec->coder, span->size);
    span->bytes = code_data(&codec->coder, span->bytes, span->size);
}

static bool is_in_kernel(const struct sample_parts *parts)
{
    return (parts->misc & USER_OR_KERNEL) == PERF_RECORD_MISC_KERNEL;
}

uint32_t code_sampled_ip(struct codec *codec, struct sample_parts *parts)
{
    struct address_table *addresses = &codec->history.addresses;
    uint64_t *ip = &parts->words[WORD_IP];
    uint32_t id = code_address_id(addresses, &codec->coder,
                                  is_in_kernel(parts) ? ADDRESS_KERNEL_IP : ADDRESS_USER_IP,
                                  ADDRESS_ID_NONE, *ip);

    *ip = code_address(addresses, &codec->coder, id, *ip);
    return id;
}

/* Codes the fields that the origin doesn't give. A thread's kernel and user samples share an
 * origin, whose `misc` is that of the user ones, so a flag tells them apart. */
static void code_sample(struct codec *codec, unsigned slot, const struct sample_layout *layout,
                        struct sample_parts *parts, struct codec_item *item)
{
    struct codec_history *history = &codec->history;
    struct sample_origin *origin = &history->origins[history->last_origin = slot];
    struct codec_models *models = &history->models;
    struct coder *coder = &codec->coder;
    uint32_t type = (uint32_t)layout->sample_type;

    origin->was_in_kernel =
        code_flag(coder, &models->in_kernel[origin->was_in_kernel], is_in_kernel(parts));
    parts->misc =
        (uint16_t)origin->identity[IDENTITY_MISC] ^ (origin->was_in_kernel ? USER_OR_KERNEL : 0);
    history->addresses.process = origin->owner;
    history->addresses.last_file = 0;
    code_period_and_time(codec, origin, layout->is_clock, parts->words);

    uint32_t ip_id = layout->lean ? code_lean(codec, origin, layout, parts, item)
                                  : code_sampled_ip(codec, parts);

    if (type & PERF_SAMPLE_ADDR)
        parts->words[WORD_ADDRESS] =
            code_change(coder, &models->address, &history->address, parts->words[WORD_ADDRESS]);
    if (type & PERF_SAMPLE_READ)
        code_read(codec, &parts->read, item);
    if (type & PERF_SAMPLE_CALLCHAIN)
        code_chain(codec, parts, ip_id, item);
    if (type & PERF_SAMPLE_RAW)
        code_span(codec, &parts->raw);
    if (type & PERF_SAMPLE_WEIGHT)
        parts->weight = code_number(coder, &models->weight, parts->weight);
    if (type & PERF_SAMPLE_DATA_SRC)
        parts->data_source = code_data_number(coder, parts->data_source);
    if (type & PERF_SAMPLE_REGS_INTR)
        code_span(codec, &parts->interrupt_registers);
    if (!layout->lean)
        code_copy(codec, layout, parts, item);
}

/* This runs for every sample, and musl's memcmp() takes a byte at a time. */
static bool is_same_origin(const uint64_t *one, const uint64_t *other)
{
    if (one[WORD_TID] != other[WORD_TID])
        return false;
    for (const uint64_t *end = one + SAMPLE_WORDS; one < end; one++, other++)
        if (*one != *other)
            return false;
    return true;
}

/* Codes the slot of the sample's origin, or the origin if it is new. Returns the slot. */
static unsigned put_origin(struct codec *codec, unsigned event, const struct sample_parts *parts)
{
    const struct codec_history *history = &codec->history;
    uint64_t identity[SAMPLE_WORDS];

    memcpy(identity, parts->words, sizeof identity);
    identity[IDENTITY_EVENT] = event;
    identity[IDENTITY_MISC] = parts->misc ^ (is_in_kernel(parts) ? USER_OR_KERNEL : 0);
    identity[WORD_ADDRESS] = identity[WORD_PERIOD] = 0;
    for (unsigned i = 0; i < CODEC_ORIGINS; i++) {
        unsigned slot = (history->last_origin + i) % CODEC_ORIGINS;

        if (slot < history->origin_count &&
            is_same_origin(history->origins[slot].identity, identity))
            return code_item_symbol(codec, slot);
    }
    code_item_symbol(codec, ITEM_NEW_ORIGIN);
    return code_origin(codec, identity);
}

void codec_put_sample(struct codec *codec, unsigned event, struct sample_parts *parts)
{
    grow_if_crowded(codec);
    codec->history.addresses.code =
        code_maps_for_sample(&codec->board->maps, codec_process_in(codec, parts->words[WORD_TID]));
    code_sample(codec, put_origin(codec, event, parts), &codec->layouts[event], parts, NULL);
}

static bool get_sample(struct codec *codec, unsigned slot, struct codec_item *item)
{
    const uint64_t *identity = codec->history.origins[slot].identity;
    struct sample_parts parts = {0};

    if (identity[IDENTITY_EVENT] >= codec->event_count)
        return false;

    const struct sample_layout *layout = &codec->layouts[identity[IDENTITY_EVENT]];

    memcpy(parts.words, identity, sizeof parts.words);
    code_sample(codec, slot, layout, &parts, item);
    if (codec->coder.failed)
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
    unsigned symbol = code_item_symbol(codec, 0);
    bool ok;

    while (symbol == ITEM_DOUBLE_TABLES && double_tables(codec))
        symbol = code_item_symbol(codec, 0);
    if (symbol == ITEM_END_OF_BATCH)
        return false;
    item->message = 0;
    item->is_sample = item->has_lean = false;
    if (symbol == ITEM_MESSAGE)
        ok = codec_get_message(codec, item);
    else if (symbol == ITEM_KERNEL_SYMBOL)
        ok = codec_get_kernel_symbol(codec, item);
    else if (symbol == ITEM_NEW_ORIGIN)
        ok = get_sample(codec, code_origin(codec, unknown), item);
    else if (symbol < CODEC_ORIGINS)
        ok = get_sample(codec, symbol, item);
    else
        ok = codec_get_record(codec, symbol, item);
    codec->coder.failed |= !ok;
    return !codec->coder.failed;
}
