/* The codec's work on records other than the usual samples. They come in three forms:
 *
 * - As they are, for deflate.
 * - A repeat: a template and a time. A template is a record with its varying fields zeroed. It is
 *   sent once, and then named by its slot. Switches and wake-ups travel so.
 * - A task record: a template, and then its tasks, its times and a mapping's address. Each run of a
 *   program has the same templates in the same order. */

#include "shared/perf_abi.h"
#include "shared/stream/codec_parts.h"

/* Offsets in the kernel's records: of the header's size, then in COMM and MMAP2, then in FORK and
 * EXIT. The sample_id trailer has the pid and the tid just before its time. */
enum {
    AT_SIZE = 6,
    AT_PROCESS = 8,
    AT_THREAD = 12,
    AT_MAPPING_START = 16,
    AT_MAPPING_OFFSET = 32,
    AT_PARENT_PROCESS = 12,
    AT_CHILD_THREAD = 16,
    AT_PARENT_THREAD = 20,
    AT_OWN_TIME = 24,
    TASK_IDS_SIZE = 8,
    TRAILER_WORDS_MAX = 2, /* After the time. */
};

enum { PAGE_BITS = 12, NO_TEMPLATE = CODEC_TEMPLATES /* For a task that has had no record yet. */ };

/* How a mapping's address is coded: see code_start(). */
enum start_kind { START_AS_BEFORE, START_BESIDE_LAST, START_IN_PAGES, START_IN_FULL };

/* A record that is being coded. Encoding, `out` is NULL. Decoding, `in` and `out` both point to the
 * record that is being rebuilt. */
struct record_bytes {
    const uint8_t *in;
    uint8_t *out;
    bool big_endian;
};

static uint32_t get32(const struct record_bytes *record, unsigned at)
{
    return bytes_u32(record->in + at, record->big_endian);
}

static uint64_t get64(const struct record_bytes *record, unsigned at)
{
    return bytes_u64(record->in + at, record->big_endian);
}

/* Stores a field when decoding. Returns the value in either direction. */
static uint64_t set_field(const struct record_bytes *record, unsigned at, unsigned size,
                          uint64_t value)
{
    if (record->out)
        bytes_store(record->out + at, value, size, record->big_endian);
    return value;
}

struct recent_task *code_task(struct codec *codec, enum task_role role, uint32_t id)
{
    struct codec_history *history = &codec->history;
    struct recent_task *tasks = history->tasks, task;
    unsigned rank = 0;

    while (rank < CODEC_TASKS && tasks[rank].id != id)
        rank++;
    /* The rank CODEC_TASKS, the last that 5 bits hold, says that the task is new. Its id is then
     * coded as a change from the newest child's, and it replaces the oldest entry. */
    rank = code_symbol(&codec->coder, history->models.task_ranks[role], 5, rank);
    if (rank < CODEC_TASKS) {
        task = tasks[rank];
    } else {
        uint64_t last = history->new_task;

        id = (uint32_t)code_change(&codec->coder, &history->models.new_tasks, &last, id);
        task = (struct recent_task){.id = id, .owner = id, .template = NO_TEMPLATE};
        rank--;
    }
    for (; rank; rank--)
        tasks[rank] = tasks[rank - 1];
    *tasks = task;
    if (role == ROLE_CHILD || !history->new_task)
        history->new_task = task.id;
    return tasks;
}

uint32_t code_expected_task(struct codec *codec, enum task_role role, uint32_t expected,
                            uint32_t id)
{
    if (code_flag(&codec->coder, &codec->history.models.is_expected_task[role], id == expected))
        return expected;
    return code_task(codec, ROLE_OTHER, id)->id;
}

static uint32_t code_id_at(struct codec *codec, const struct record_bytes *record, unsigned at,
                           enum task_role role, uint32_t expected)
{
    return (uint32_t)set_field(record, at, sizeof(uint32_t),
                               code_expected_task(codec, role, expected, get32(record, at)));
}

static bool is_fork_or_exit(uint32_t type)
{
    return type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
}

/* The offset at which a task record's varying fields end. They begin at AT_PROCESS. */
static unsigned varying_size(uint32_t type)
{
    if (is_fork_or_exit(type))
        return AT_OWN_TIME + sizeof(uint64_t);
    return AT_MAPPING_START + (type == PERF_RECORD_MMAP2 ? sizeof(uint64_t) : 0);
}

static bool has_room_for_time(size_t size, unsigned time_at)
{
    return size <= CODEC_TEMPLATE_BYTES && size % sizeof(uint32_t) == 0 &&
           time_at >= sizeof(struct perf_event_header) && time_at + sizeof(uint64_t) <= size;
}

/* Whether a record has the type and the layout that code_task_fields() relies on. */
static bool is_task_record(uint32_t type, size_t size, unsigned time_at)
{
    unsigned body = type == PERF_RECORD_MMAP2 ? AT_MAPPING_OFFSET + 8 : varying_size(type);

    return (is_fork_or_exit(type) || type == PERF_RECORD_COMM || type == PERF_RECORD_MMAP2) &&
           has_room_for_time(size, time_at) && time_at >= body + TASK_IDS_SIZE &&
           (size - time_at) % sizeof(uint64_t) == 0 &&
           size - time_at <= (1 + TRAILER_WORDS_MAX) * sizeof(uint64_t);
}

/* The encoder keeps only a template's hash. It is never 0, which marks an empty slot. */
static uint64_t hash_template(const uint8_t *bytes, size_t size, unsigned time_at)
{
    uint64_t hash = time_at;

    for (size_t at = 0; at < size; at += sizeof(uint32_t)) {
        hash = (hash ^ bytes_u32(bytes + at, NATIVE_BIG_ENDIAN)) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash | 1;
}

/* CODEC_TEMPLATES if it is new. */
static unsigned find_template(struct codec_history *history, uint64_t hash)
{
    uint8_t *hint = &history->template_hints[(hash >> 32) % sizeof history->template_hints];
    unsigned slot = 0;

    if (history->templates[*hint].hash == hash)
        return *hint;
    while (slot < CODEC_TEMPLATES && history->templates[slot].hash != hash)
        slot++;
    *hint = (uint8_t)slot;
    return slot;
}

/* Slots are used in turn. Returns the one that it took. */
static unsigned code_new_template(struct codec *codec, struct record_template added,
                                  const uint8_t *bytes, struct codec_item *item)
{
    struct coder *coder = &codec->coder;
    unsigned slot = codec->history.template_count++ % CODEC_TEMPLATES;

    added.size = (uint16_t)code_data_number(coder, added.size);
    added.time_at = (uint16_t)code_data_number(coder, added.time_at);
    added.file = (uint8_t)code_data_number(coder, added.file);
    coder->failed |= !has_room_for_time(added.size, added.time_at);
    bytes = code_data(coder, bytes, added.size);
    if (coder->failed)
        return slot;
    if (item)
        memcpy(item->templates[slot], bytes, added.size);
    codec->history.templates[slot] = added;
    return slot;
}

/* Copies a template into the decoder's record. False if the slot is empty or the template is
 * malformed. */
static bool expand_template(const struct codec *codec, unsigned slot, struct codec_item *item)
{
    item->size = codec->history.templates[slot].size;
    item->bytes = memcpy(item->record, item->templates[slot], item->size);
    item->is_sample = bytes_u32(item->bytes, codec->big_endian) == PERF_RECORD_SAMPLE;
    return item->size && !codec->coder.failed &&
           bytes_u16(item->bytes + AT_SIZE, codec->big_endian) == item->size;
}

static void code_repeat_time(struct codec *codec, unsigned slot, const struct record_bytes *record)
{
    struct record_template *template = &codec->history.templates[slot];

    set_field(record, template->time_at, sizeof(uint64_t),
              code_record_time(codec, INTERVAL_OF_REPEAT, &template->interval,
                               get64(record, template->time_at)));
}

void codec_put_record(struct codec *codec, const void *record, size_t size, unsigned time_at)
{
    const uint8_t *bytes = record;
    uint8_t time[sizeof(uint64_t)];
    size_t done = 0;

    code_item_symbol(codec, ITEM_RECORD);
    if (time_at && time_at < size && size - time_at >= sizeof time) {
        bytes_store(time, codec_round_time(codec, bytes_u64(bytes + time_at, codec->big_endian)),
                    sizeof time, codec->big_endian);
        code_data(&codec->coder, bytes, time_at);
        code_data(&codec->coder, time, sizeof time);
        done = time_at + sizeof time;
    }
    code_data(&codec->coder, bytes + done, size - done);
}

void codec_put_repeat(struct codec *codec, const void *record, size_t size, unsigned time_at)
{
    struct record_template wanted = {.size = (uint16_t)size, .time_at = (uint16_t)time_at};
    uint8_t bytes[CODEC_TEMPLATE_BYTES];
    unsigned slot;

    if (!has_room_for_time(size, time_at)) {
        codec_put_record(codec, record, size, time_at);
        return;
    }
    memcpy(bytes, record, size);
    memset(bytes + time_at, 0, sizeof(uint64_t));
    wanted.hash = hash_template(bytes, size, time_at);
    if ((slot = find_template(&codec->history, wanted.hash)) < CODEC_TEMPLATES) {
        code_item_symbol(codec, ITEM_FIRST_TEMPLATE + slot);
    } else {
        code_item_symbol(codec, ITEM_NEW_TEMPLATE);
        slot = code_new_template(codec, wanted, bytes, NULL);
    }
    code_repeat_time(codec, slot, &(struct record_bytes){record, NULL, codec->big_endian});
}

/* A mapping's address is mostly the one that its template had last time, or as far from the task's
 * previous mapping as it was then. Otherwise ASLR has chosen it, and it is coded as a change in
 * pages. */
static uint64_t code_start(struct codec *codec, struct record_template *template,
                           uint64_t last_start, uint64_t start)
{
    struct codec_models *models = &codec->history.models;
    uint64_t beside = last_start + ((uint64_t) template->distance << PAGE_BITS);
    uint64_t base = template->start ?: last_start, pages = base >> PAGE_BITS;
    enum start_kind kind = start == template->start    ? START_AS_BEFORE
                           : start == beside           ? START_BESIDE_LAST
                           : start % (1U << PAGE_BITS) ? START_IN_FULL
                                                       : START_IN_PAGES;

    kind = code_symbol(&codec->coder, models->starts, 2, kind);
    if (kind == START_IN_FULL)
        start = code_bits(&codec->coder, 64, start);
    else if (kind == START_IN_PAGES)
        start = code_change(&codec->coder, &models->start_pages, &pages, start >> PAGE_BITS)
                << PAGE_BITS;
    else
        start = kind == START_AS_BEFORE ? template->start : beside;
    template->distance = (int32_t)((start - last_start) >> PAGE_BITS);
    return template->start = start;
}

/* From now on the process has biases of its own, and no longer its parent's. */
static void note_mapping(struct codec *codec, uint32_t process, unsigned file, uint64_t bias)
{
    struct codec_history *history = &codec->history;

    for (unsigned i = 0; i < CODEC_ORIGINS; i++)
        if (codec_process_in(codec, history->origins[i].identity[WORD_TID]) == process)
            history->origins[i].owner = process;
    file_biases_set(&history->addresses.biases, process, file, bias);
}

/* Each id is coded against its usual value. In a FORK the actor is the parent, and in an EXIT it is
 * the task that ends. Both have a time of their own, close to the trailer's. */
static void code_fork_or_exit(struct codec *codec, const struct record_bytes *record,
                              const struct recent_task *actor, uint32_t process)
{
    uint32_t parent;

    if (get32(record, 0) == PERF_RECORD_FORK) {
        struct recent_task *child = code_task(codec, ROLE_CHILD, get32(record, AT_CHILD_THREAD));

        *child = (struct recent_task){
            .id = child->id, .parent = process, .owner = actor->owner, .template = NO_TEMPLATE};
        set_field(record, AT_CHILD_THREAD, sizeof(uint32_t), child->id);
        code_id_at(codec, record, AT_PROCESS, ROLE_CHILD, child->id);
        code_id_at(codec, record, AT_PARENT_PROCESS, ROLE_OTHER, process);
        parent = actor->id;
    } else {
        code_id_at(codec, record, AT_CHILD_THREAD, ROLE_OTHER, actor->id);
        code_id_at(codec, record, AT_PROCESS, ROLE_OTHER, process);
        parent = code_id_at(codec, record, AT_PARENT_PROCESS, ROLE_OTHER, actor->parent);
    }
    code_id_at(codec, record, AT_PARENT_THREAD, ROLE_OTHER, parent);
    set_field(record, AT_OWN_TIME, sizeof(uint64_t),
              code_own_time(codec, get64(record, AT_OWN_TIME)));
}

/* Codes the fields that the template has zeroed. `entry` is that of the actor: the thread that
 * caused the record, which its trailer names. */
static void code_task_fields(struct codec *codec, const struct record_bytes *record,
                             struct record_template *template, struct recent_task *entry)
{
    struct codec_history *history = &codec->history;
    uint32_t type = get32(record, 0), no_guess = 0;
    unsigned at = template->time_at;
    uint64_t start = 0;

    if (type == PERF_RECORD_MMAP2) {
        start = code_start(codec, template, entry->start, get64(record, AT_MAPPING_START));
        entry->start = set_field(record, AT_MAPPING_START, sizeof(uint64_t), start);
        entry->owner = entry->id;
    }

    const struct recent_task actor = *entry;
    uint32_t process = code_id_at(codec, record, at - TASK_IDS_SIZE, ROLE_ACTOR, actor.id);

    set_field(record, at - sizeof(uint32_t), sizeof(uint32_t), actor.id);
    set_field(record, at, sizeof(uint64_t),
              code_record_time(codec,
                               type == PERF_RECORD_MMAP2 ? INTERVAL_OF_MAPPING : INTERVAL_OF_TASK,
                               &no_guess, get64(record, at)));
    for (unsigned i = 0; (at += sizeof(uint64_t)) < template->size; i++)
        set_field(record, at, sizeof(uint64_t),
                  code_change(&codec->coder, &history->models.trailer[i], &history->trailer[i],
                              get64(record, at)));
    if (is_fork_or_exit(type)) {
        code_fork_or_exit(codec, record, &actor, process);
        return;
    }
    process = code_id_at(codec, record, AT_PROCESS, ROLE_OTHER, process);
    code_id_at(codec, record, AT_THREAD, ROLE_OTHER, actor.id);
    if (type == PERF_RECORD_MMAP2)
        note_mapping(codec, process, template->file, start - get64(record, AT_MAPPING_OFFSET));
}

/* Codes the slot of a task record's template, or CODEC_TEMPLATES for a new one. The guess is the
 * template that last followed the task's previous one. */
static unsigned code_task_template(struct codec *codec, const struct recent_task *task,
                                   unsigned slot)
{
    struct codec_history *history = &codec->history;
    uint16_t *guess = task->template == NO_TEMPLATE ? &history->models.first_templates
                                                    : &history->templates[task->template].next;

    return code_guess(&codec->coder, &history->models.task_templates, guess, slot);
}

void codec_put_task_record(struct codec *codec, const void *record, size_t size, unsigned time_at,
                           uint32_t file)
{
    const struct record_bytes fields = {record, NULL, codec->big_endian};
    struct record_template wanted = {.size = (uint16_t)size, .time_at = (uint16_t)time_at};
    struct codec_history *history = &codec->history;
    uint32_t type = get32(&fields, 0);
    uint8_t bytes[CODEC_TEMPLATE_BYTES];

    if (!is_task_record(type, size, time_at)) {
        codec_put_record(codec, record, size, time_at);
        return;
    }
    memcpy(bytes, record, size);
    memset(bytes + AT_PROCESS, 0, varying_size(type) - AT_PROCESS);
    memset(bytes + time_at - TASK_IDS_SIZE, 0, size - time_at + TASK_IDS_SIZE);
    wanted.hash = hash_template(bytes, size, time_at);
    code_item_symbol(codec, ITEM_TASK_RECORD);

    struct recent_task *actor =
        code_task(codec, ROLE_ACTOR, get32(&fields, time_at - sizeof(uint32_t)));
    unsigned slot = code_task_template(codec, actor, find_template(history, wanted.hash));

    if (slot == CODEC_TEMPLATES) {
        wanted.file = file ? (uint8_t)file_biases_number(&history->addresses.biases, file) : 0;
        slot = code_new_template(codec, wanted, bytes, NULL);
    }
    actor->template = (uint16_t)slot;
    code_task_fields(codec, &fields, &history->templates[slot], actor);
}

static bool get_task_record(struct codec *codec, struct codec_item *item)
{
    const struct record_bytes fields = {item->record, item->record, codec->big_endian};
    struct recent_task *actor = code_task(codec, ROLE_ACTOR, 0);
    unsigned slot = code_task_template(codec, actor, 0);

    if (slot >= CODEC_TEMPLATES)
        slot = code_new_template(codec, (struct record_template){0}, NULL, item);

    struct record_template *template = &codec->history.templates[slot];

    if (!expand_template(codec, slot, item) ||
        !is_task_record(get32(&fields, 0), template->size, template->time_at))
        return false;
    actor->template = (uint16_t)slot;
    code_task_fields(codec, &fields, template, actor);
    return true;
}

static bool get_plain_record(struct codec *codec, struct codec_item *item)
{
    const size_t header_size = sizeof(struct perf_event_header);

    item->bytes = code_data(&codec->coder, NULL, header_size);
    if (!item->bytes)
        return false;
    item->is_sample = bytes_u32(item->bytes, codec->big_endian) == PERF_RECORD_SAMPLE;
    item->size = bytes_u16(item->bytes + AT_SIZE, codec->big_endian);
    return item->size >= header_size && code_data(&codec->coder, NULL, item->size - header_size);
}

bool codec_get_record(struct codec *codec, unsigned symbol, struct codec_item *item)
{
    unsigned slot = symbol - ITEM_FIRST_TEMPLATE;

    if (symbol == ITEM_RECORD)
        return get_plain_record(codec, item);
    if (symbol == ITEM_TASK_RECORD)
        return get_task_record(codec, item);
    if (symbol == ITEM_NEW_TEMPLATE)
        slot = code_new_template(codec, (struct record_template){0}, NULL, item);
    if (slot >= CODEC_TEMPLATES || !expand_template(codec, slot, item))
        return false;
    code_repeat_time(codec, slot,
                     &(struct record_bytes){item->record, item->record, codec->big_endian});
    return true;
}
