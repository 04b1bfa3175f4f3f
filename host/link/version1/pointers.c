/* Addresses, and lists of pointers. An address is a hit in a cache, or a page and an offset. Each
 * pointer of a list is a step, which is guessed from those that followed the same context before.
 */
#include "host/link/version1/state.h"
#include "shared/stream/small_hash.h"

enum { OFFSET_BITS = 11, ID_BITS = 21, FAR_PAGE = 254, NEW_PAGE = 255 };
enum {
    GAP_BITS = 7,
    GAP_MAX = (1 << GAP_BITS) - 1,
    KIND_SHIFT = GAP_BITS + ID_BITS + 1,
    CONTEXTS = 3
};
enum { END, SKIP, SAMPLED_IP, RELATIVE, ADDRESS, SPAN, KINDS };

struct v1_guesses {
    uint32_t steps[CONTEXTS * V1_WAYS];
    unsigned count;
};

/* Bit 0 of an address is stored with its page. */
static uint64_t address_of(const struct v1_history *history, uint32_t id)
{
    uint64_t page = history->pages[(id >> OFFSET_BITS) % V1_PAGES];

    return (page >> 1) << 12 | (id % (1 << OFFSET_BITS)) << 1 | (page & 1);
}

static uint32_t read_id(struct version1 *reader, bool is_caller)
{
    struct v1_history *history = &reader->history;
    unsigned symbol = v1_byte(reader, V1_ADDRESS), slot = symbol - V1_CACHE_LINES;
    uint32_t *cache = history->cache[is_caller], id;

    if (symbol == NEW_PAGE) {
        slot = history->page_count++ % V1_PAGES;
        history->pages[slot] = v1_change(reader, &history->last_page);
    } else if (symbol == FAR_PAGE) {
        slot = (unsigned)v1_bits(reader, ID_BITS - OFFSET_BITS);
    }
    id = symbol < V1_CACHE_LINES ? cache[symbol]
                                 : slot << OFFSET_BITS | (uint32_t)v1_bits(reader, OFFSET_BITS);

    /* An address that hits earns credit, and keeps its line until misses have used that up. */
    unsigned line = id * 0x9e3779b1U >> 25;
    uint8_t *credit = &history->credit[is_caller][line];

    if (cache[line] == id)
        *credit += *credit < 12 ? 3 : 0;
    else if (*credit)
        --*credit;
    else
        cache[line] = id;
    return id;
}

uint64_t v1_sampled_address(struct version1 *reader)
{
    return address_of(&reader->history, read_id(reader, false));
}

static uint64_t base_at(const struct v1_list *list, uint32_t position)
{
    return list->sp + (list->kind == V1_STACK ? (int32_t)(position * list->word_size) : -256);
}

static uint32_t context_of(const struct v1_list *list, unsigned level)
{
    uint32_t seed = small_hash(0x5bd1e995, list->kind * CONTEXTS + level);
    uint32_t ip = (uint32_t)list->ip, last = list->previous >> GAP_BITS;
    uint32_t address = (uint32_t)base_at(list, list->next);

    if (list->kind == V1_STACK && list->next)
        return small_hash(small_hash(seed, level == 1 ? 0 : last), level == 2 ? 0 : address);
    if (list->kind == V1_CHAIN && list->previous >> KIND_SHIFT == ADDRESS)
        return small_hash(small_hash(seed, last), level ? 0 : list->next);
    seed = small_hash(seed, list->next);
    if (list->kind == V1_STACK || list->kind == V1_REGISTERS)
        return small_hash(small_hash(seed, level == 1 ? 0 : address),
                          level == 2 ? 0 : ip >> (level ? 6 : 8));
    return small_hash(seed, level == 2 ? 0 : ip >> (level ? 9 : 5));
}

static void recall(const struct v1_history *history, uint32_t hash, struct v1_guesses *guesses)
{
    const struct v1_bucket *bucket = &history->buckets[hash % V1_BUCKETS];

    for (unsigned way = 0; way < V1_WAYS; way++) {
        unsigned rank = 0;

        while (rank < guesses->count && guesses->steps[rank] != bucket->steps[way])
            rank++;
        if (bucket->tags[way] == (hash >> 16 | 1) && rank == guesses->count)
            guesses->steps[guesses->count++] = bucket->steps[way];
    }
}

static void remember(struct v1_history *history, uint32_t hash, uint32_t step)
{
    struct v1_bucket *bucket = &history->buckets[hash % V1_BUCKETS];
    uint16_t tag = (uint16_t)(hash >> 16 | 1);
    unsigned way = 0;

    while (way < V1_WAYS - 1 && (bucket->tags[way] != tag || bucket->steps[way] != step))
        way++;
    memmove(bucket->tags + 1, bucket->tags, way * sizeof *bucket->tags);
    memmove(bucket->steps + 1, bucket->steps, way * sizeof *bucket->steps);
    bucket->tags[0] = tag;
    bucket->steps[0] = step;
}

/* Right guesses travel as the length of their run, plus one; 0 runs to the end of the list. */
static bool is_first_guess(struct version1 *reader, struct v1_list *list)
{
    if (!list->in_run)
        list->run = (uint32_t)v1_number(reader, V1_RUN);
    return list->in_run = --list->run != 0;
}

/* Another of the guesses, or else the step in full. */
static uint32_t read_surprise(struct version1 *reader, const struct v1_guesses *guesses)
{
    unsigned choice = v1_byte(reader, V1_CHOICE);
    uint32_t operand = 0;

    if (choice >= KINDS) {
        reader->failed |= choice - KINDS >= guesses->count;
        return reader->failed ? 0 : guesses->steps[choice - KINDS];
    }
    if (choice <= SKIP)
        return choice << KIND_SHIFT;
    if (choice == RELATIVE || choice == SPAN)
        operand = (uint32_t)v1_magnitude(reader) % (1 << ID_BITS);
    else if (choice == ADDRESS)
        operand = read_id(reader, true);
    return choice << KIND_SHIFT | operand << GAP_BITS | (v1_byte(reader, V1_GAP) & GAP_MAX);
}

static uint32_t read_step(struct version1 *reader, struct v1_list *list)
{
    struct v1_guesses guesses = {0};
    uint32_t hashes[CONTEXTS];
    unsigned asked = 0;

    for (; !guesses.count && asked < CONTEXTS; asked++)
        recall(&reader->history, hashes[asked] = context_of(list, asked), &guesses);
    if (guesses.count && is_first_guess(reader, list)) {
        list->previous = guesses.steps[0];
    } else {
        for (; asked < CONTEXTS; asked++)
            recall(&reader->history, hashes[asked] = context_of(list, asked), &guesses);
        list->previous = read_surprise(reader, &guesses);
    }
    while (asked--)
        remember(&reader->history, hashes[asked], list->previous);
    return list->previous;
}

bool v1_next_pointer(struct version1 *reader, struct v1_list *list, uint32_t *position,
                     uint64_t *value)
{
    uint32_t step = read_step(reader, list);

    while (step >> KIND_SHIFT == SKIP && list->next <= UINT16_MAX && !reader->failed) {
        list->next += GAP_MAX;
        step = read_step(reader, list);
    }
    reader->failed |= list->next > UINT16_MAX;

    unsigned kind = step >> KIND_SHIFT;
    uint32_t operand = (step >> GAP_BITS) % (2 << ID_BITS);

    if (kind == END || reader->failed)
        return false;
    *position = list->next + (kind == SPAN ? operand : step & GAP_MAX);
    list->next = *position + 1;
    if (kind == ADDRESS)
        *value = address_of(&reader->history, operand);
    else if (kind == RELATIVE)
        *value = base_at(list, *position) + (uint64_t)operand * 4;
    else
        *value = kind == SPAN ? 0 : list->ip;
    return true;
}
