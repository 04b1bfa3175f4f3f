#include "target/sources/perf/off_cpu/sample_pool.h"

#include <sys/param.h>

#include "shared/sparse.h"
#include "target/link/encoder.h"

enum { BLOCKS = 8192, BLOCK_BYTES = 126 };

/* A sample is a chain of blocks, which hold spans of it and then an empty span. The rest is zero.
 */
struct span {
    uint16_t offset, size;
};

static SPARSE struct block {
    pooled_sample next;
    uint8_t bytes[BLOCK_BYTES];
} blocks[BLOCKS + 1];

struct chain_cursor {
    pooled_sample *next; /* The link to the block after this one. */
    uint8_t *at;
    unsigned left;
    bool failed;
};

static pooled_sample first_free, last_touched;
static unsigned used;
static SPARSE uint64_t scratch[(UINT16_MAX + 1) / sizeof(uint64_t)];

static pooled_sample allocate(void)
{
    pooled_sample block = first_free;

    if (used == BLOCKS)
        return 0;
    used++;
    if (block)
        first_free = blocks[block].next;
    else
        block = ++last_touched;
    blocks[block].next = 0;
    return block;
}

/* Moves past `size` bytes, which it fills from `from` or else copies to `to`. */
static void transfer(struct chain_cursor *chain, const uint8_t *from, uint8_t *to, unsigned size)
{
    while (size && !chain->failed) {
        unsigned part = MIN(size, chain->left);

        if (!part) {
            if (from)
                *chain->next = allocate();

            struct block *block = &blocks[*chain->next];

            *chain = (struct chain_cursor){&block->next, block->bytes, BLOCK_BYTES, !*chain->next};
        } else if (from) {
            memcpy(chain->at, from, part);
            from += part;
        } else {
            to = mempcpy(to, chain->at, part);
        }
        chain->at += part;
        chain->left -= part;
        size -= part;
    }
}

static void put_span(struct chain_cursor *chain, const uint8_t *record, size_t offset, size_t size)
{
    const struct span span = {(uint16_t)offset, (uint16_t)size};

    transfer(chain, (const uint8_t *)&span, NULL, sizeof span);
    transfer(chain, record + offset, NULL, span.size);
}

static void put_lean_words(struct chain_cursor *chain, const uint8_t *record,
                           const struct sample_layout *layout, const struct sample_parts *parts)
{
    const struct lean_view view = lean_view_of(&encoder.code.filter, &(struct process_code){0},
                                               layout, parts, NATIVE_BIG_ENDIAN);
    size_t stack = (size_t)(parts->stack.bytes - record);
    uint64_t value;

    for (uint32_t word = 0; lean_next_word(&view, &word, &value); word++)
        put_span(chain, record, stack + (size_t)word * view.word_size, view.word_size);
}

pooled_sample sample_pool_put(const struct sample_start *sample, unsigned event)
{
    const struct sample_layout *layout = &encoder.packer.codec.layouts[event];
    const uint8_t *record = (const uint8_t *)sample;
    size_t size = sample->header.size;
    pooled_sample first = 0;
    struct chain_cursor chain = {.next = &first};
    struct sample_parts parts;

    if (!sample_split(layout, record, size, NATIVE_BIG_ENDIAN, &parts))
        return 0;
    if (parts.stack_room) {
        size_t stack = (size_t)(parts.stack.bytes - record);

        put_span(&chain, record, 0, stack + (layout->lean ? 0 : parts.stack.size));
        if (layout->lean)
            put_lean_words(&chain, record, layout, &parts);
        put_span(&chain, record, stack + parts.stack_room, sizeof(uint64_t));
    } else {
        put_span(&chain, record, 0, size);
    }
    put_span(&chain, record, 0, 0);
    if (chain.failed)
        sample_pool_drop(&first);
    return first;
}

void sample_pool_drop(pooled_sample *sample)
{
    while (*sample) {
        pooled_sample block = *sample;

        *sample = blocks[block].next;
        blocks[block].next = first_free;
        first_free = block;
        used--;
    }
}

struct sample_start *sample_pool_take(pooled_sample *sample)
{
    struct chain_cursor chain = {.next = sample};
    uint8_t *record = sample_pool_scratch();
    size_t filled = 0;
    struct span span = {0};

    while (transfer(&chain, NULL, (uint8_t *)&span, sizeof span), span.size) {
        memset(record + filled, 0, span.offset - filled);
        transfer(&chain, NULL, record + span.offset, span.size);
        filled = (size_t)span.offset + span.size;
    }
    sample_pool_drop(sample);
    return sample_pool_scratch();
}

void *sample_pool_scratch(void)
{
    return scratch;
}

bool sample_pool_is_half_full(void)
{
    return used > BLOCKS / 2;
}
