/* Our own feature section: a magic, a version, and then parts with a tag and a size. A reader skips
 * the parts that it doesn't know, and whatever a part holds past the fields that it knows. */
#include <inttypes.h>
#include <sys/param.h>

#include "host/perfdata/sections.h"

static const char magic[8] = "PTARGET";

enum { EXTRAS_VERSION = 2 };

enum {
    PART_SYSTEM = 1,
    PART_LOSSES,
    PART_NOTICES,
    PART_KERNEL_SYMBOLS,
    PART_VDSO,
    PART_LEAN_EVENTS,
    PART_LEAN_STACKS,
    PART_STAMPED_FILES,
    PART_MODULE_SYMBOLS,
    PART_JIT_FUNCTIONS,
    PART_COMPAT_VDSO,
    PARTS,
};

enum {
    LOSSES_AT_LEAST = 1,
    LOSSES_CUT = 2,
    TOOK_OVER = 4,
    HAS_EARLIER_FILE = 8,
    HAS_LATER_FILE = 16
};

static void put_text(struct buffer *out, const char *text)
{
    buffer_add(out, text, strlen(text) + 1);
}

static void put_losses(struct buffer *out, const struct losses *losses)
{
    buffer_add_uleb(out, (losses->at_least ? LOSSES_AT_LEAST : 0) | (losses->cut ? LOSSES_CUT : 0) |
                             (losses->took_over ? TOOK_OVER : 0) |
                             (losses->has_earlier_file ? HAS_EARLIER_FILE : 0) |
                             (losses->has_later_file ? HAS_LATER_FILE : 0));
    buffer_add_uleb(out, losses->kernel);
    buffer_add_uleb(out, losses->thinned);
    buffer_add_uleb(out, losses->agent);
    buffer_add_uleb(out, losses->link);
    buffer_add_uleb(out, losses->mapping_gaps);
}

static void take_losses(struct cursor *in, struct losses *losses)
{
    uint64_t flags = cursor_uleb(in);

    losses->known = true;
    losses->at_least = flags & LOSSES_AT_LEAST;
    losses->cut = flags & LOSSES_CUT;
    losses->took_over = flags & TOOK_OVER;
    losses->has_earlier_file = flags & HAS_EARLIER_FILE;
    losses->has_later_file = flags & HAS_LATER_FILE;
    losses->kernel = cursor_uleb(in);
    losses->thinned = cursor_uleb(in);
    losses->agent = cursor_uleb(in);
    losses->link = cursor_uleb(in);
    losses->mapping_gaps = cursor_uleb(in);
}

static void put_kernel_symbols(struct buffer *out, const struct recording *recording, bool stamped)
{
    uint64_t last = 0;

    vec_each(symbol, &recording->kernel_symbols) {
        if (stamped != (symbol->stamp != STAMP_NONE))
            continue;
        buffer_add_uleb(out, zigzag_encode(symbol->start - last));
        buffer_add_uleb(out, symbol->size);
        put_text(out, symbol->name);
        put_text(out, symbol->module);
        if (stamped)
            buffer_add_uleb(out, symbol->stamp);
        last = symbol->start;
    }
}

static void take_kernel_symbols(struct cursor *in, struct recording *recording, bool stamped)
{
    for (struct kernel_symbol symbol = {0}; cursor_left(in);) {
        symbol.start += zigzag_decode(cursor_uleb(in));
        symbol.size = cursor_uleb(in);
        symbol.name = section_text(recording, in);
        symbol.module = section_text(recording, in);
        symbol.stamp = stamped ? (uint32_t)cursor_uleb(in) : STAMP_NONE;
        if (!in->failed)
            vec_push(&recording->kernel_symbols, symbol);
    }
}

/* The count is written even if it is 0, since the presence of this part says that the records have
 * stamps. */
static void put_stamped_files(struct buffer *out, const struct recording *recording)
{
    buffer_add_uleb(out, recording->stamped_files.count);
    vec_each(file, &recording->stamped_files) {
        uint8_t identity[IDENTITY_BYTES_MAX];

        buffer_add_uleb(out, file->stamp);
        buffer_add(out, identity, (size_t)(identity_put(identity, &file->identity) - identity));
        put_text(out, file->path);
    }
}

static void take_stamped_files(struct cursor *in, struct recording *recording)
{
    recording->has_stamps = true;
    for (uint64_t count = cursor_uleb(in); count && !in->failed; count--) {
        struct stamped_file file = {.stamp = (uint32_t)cursor_uleb(in)};

        file.identity = identity_take(in);
        file.path = section_text(recording, in);
        if (!in->failed)
            vec_push(&recording->stamped_files, file);
    }
}

static void put_part(struct buffer *out, unsigned tag, const struct recording *recording)
{
    switch (tag) {
    case PART_SYSTEM:
        buffer_add_uleb(out, recording->word_size);
        buffer_add_uleb(out, recording->page_size);
        break;
    case PART_LOSSES:
        if (recording->losses.known)
            put_losses(out, &recording->losses);
        break;
    case PART_NOTICES:
        vec_each(text, &recording->notices)
            put_text(out, *text);
        break;
    case PART_KERNEL_SYMBOLS:
    case PART_MODULE_SYMBOLS:
        put_kernel_symbols(out, recording, tag == PART_MODULE_SYMBOLS);
        break;
    case PART_STAMPED_FILES:
        if (recording->has_stamps)
            put_stamped_files(out, recording);
        break;
    case PART_VDSO:
        buffer_add(out, recording->vdso.items, recording->vdso.count);
        break;
    case PART_COMPAT_VDSO:
        buffer_add(out, recording->compat_vdso.items, recording->compat_vdso.count);
        break;
    case PART_JIT_FUNCTIONS:
        /* A larger section would be refused whole. The reader stops at a function that is cut. */
        buffer_add(out, recording->jit_functions.items,
                   MIN(recording->jit_functions.count, SECTION_SIZE_MAX / 2));
        break;
    case PART_LEAN_EVENTS:
        vec_each(event, &recording->events)
            if ((*event)->lean && !(*event)->derived)
                buffer_add_uleb(out, (*event)->index);
        break;
    default:
        break;
    }
}

static void take_system(struct cursor *in, struct recording *recording)
{
    uint64_t word_size = cursor_uleb(in);

    if (word_size == 4 || word_size == 8)
        recording->word_size = (unsigned)word_size;
    recording->page_size = (unsigned)cursor_uleb(in);
}

static void take_part(struct cursor *in, uint64_t tag, struct recording *recording)
{
    switch (tag) {
    case PART_SYSTEM:
        take_system(in, recording);
        break;
    case PART_LOSSES:
        take_losses(in, &recording->losses);
        break;
    case PART_NOTICES:
        while (cursor_left(in))
            vec_push(&recording->notices, section_text(recording, in));
        break;
    case PART_KERNEL_SYMBOLS:
    case PART_MODULE_SYMBOLS:
        take_kernel_symbols(in, recording, tag == PART_MODULE_SYMBOLS);
        break;
    case PART_STAMPED_FILES:
        take_stamped_files(in, recording);
        break;
    case PART_VDSO:
        buffer_add(&recording->vdso, in->at, cursor_left(in));
        break;
    case PART_COMPAT_VDSO:
        buffer_add(&recording->compat_vdso, in->at, cursor_left(in));
        break;
    case PART_JIT_FUNCTIONS:
        buffer_add(&recording->jit_functions, in->at, cursor_left(in));
        break;
    case PART_LEAN_EVENTS:
        while (cursor_left(in)) {
            uint64_t index = cursor_uleb(in);

            if (index < recording->events.count)
                recording->events.items[index]->lean = true;
        }
        break;
    default:
        break;
    }
}

/* An empty part is left out. */
static void put_part_head(struct buffer *out, unsigned tag, uint64_t size)
{
    if (size) {
        buffer_add_uleb(out, tag);
        buffer_add_uleb(out, size);
    }
}

void ptarget_section_write(const struct recording *recording, uint64_t lean_stacks_size,
                           struct buffer *out)
{
    struct buffer part = {0};

    buffer_add(out, magic, sizeof magic);
    buffer_add_uleb(out, EXTRAS_VERSION);
    for (unsigned tag = PART_SYSTEM; tag < PARTS; tag++, part.count = 0) {
        put_part(&part, tag, recording);
        put_part_head(out, tag, part.count);
        buffer_add(out, part.items, part.count);
    }
    /* The writer appends the stacks themselves, so they come last. */
    put_part_head(out, PART_LEAN_STACKS, lean_stacks_size);
    vec_deinit(&part);
}

bool ptarget_section_read(struct recording *recording, struct cursor *in,
                          struct cursor *lean_stacks, struct error *error)
{
    const uint8_t *start = cursor_take(in, sizeof magic);

    /* Another recorder may have chosen the same feature number. */
    if (!start || memcmp(start, magic, sizeof magic) != 0)
        return true;

    uint64_t version = cursor_uleb(in);

    if (version > EXTRAS_VERSION)
        return error_set(error,
                         "its ptarget section has version %" PRIu64
                         ", and this phost reads %d; use a newer phost",
                         version, EXTRAS_VERSION);
    while (cursor_left(in)) {
        uint64_t tag = cursor_uleb(in);
        uint64_t size = cursor_uleb(in);
        /* In a truncated file, the stacks before the cut are still read. */
        struct cursor part = cursor_slice(
            in, tag == PART_LEAN_STACKS && size > cursor_left(in) ? cursor_left(in) : size);

        if (tag == PART_LEAN_STACKS)
            *lean_stacks = part;
        else if (size > SECTION_SIZE_MAX)
            cursor_fail(in);
        else if (!part.failed)
            take_part(&part, tag, recording);
    }
    return true;
}
