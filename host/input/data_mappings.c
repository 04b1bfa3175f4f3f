#include "host/input/data_mappings.h"

#include <elf.h>
#include <sys/param.h>

#include "host/machine/address_space.h"
#include "host/perfdata/record_edit.h"

enum { SEGMENTS_MAX = 16, SMALLEST_PAGE = 4096 };

/* Without the file: how much read-only data may follow its code. */
enum { GUESS_TIMES_CODE = 8, GUESS_FIXED = 16 << 20 };

struct data_placements {
    struct placement items[SEGMENTS_MAX];
    size_t count;
    uint64_t floor, ceiling; /* The neighbours end and begin there. */
    struct placement code;
};

/* The next file begins that far before its code, if it is laid out as this one is taken to be. */
static void find_room(struct data_placements *data, const struct address_space *space,
                      const struct mapping *code, bool is_guess)
{
    data->ceiling = UINT64_MAX;
    if (code > space->set->mappings.items)
        data->floor = code[-1].placement.start + code[-1].placement.length;
    if (code < vec_last(&space->set->mappings)) {
        const struct placement *next = &code[1].placement;

        data->ceiling = next->start - (is_guess && *code[1].path == '/' && code[1].path[1] != '/'
                                           ? MIN(next->offset, next->start)
                                           : 0);
    }
}

/* As much of it as lies beside the code, on the side where it starts. */
static void add_placement(struct data_placements *data, struct placement placement)
{
    bool is_before = placement.start < data->code.start;
    uint64_t start =
        MAX(placement.start, is_before ? data->floor : data->code.start + data->code.length);
    uint64_t end =
        MIN(placement.start + placement.length, is_before ? data->code.start : data->ceiling);

    if (start < end && data->count < SEGMENTS_MAX)
        data->items[data->count++] =
            (struct placement){start, end - start, placement.offset + (start - placement.start)};
}

static const struct image_segment *code_segment(const struct image *image,
                                                const struct placement *code)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct image_segment *segment = &image->segments[i];

        if (segment->type == PT_LOAD && segment->flags & PF_X &&
            segment->offset - code->offset < code->length)
            return segment;
    }
    return NULL;
}

static void add_segments(struct data_placements *data, const struct image *image, uint64_t page)
{
    const struct image_segment *text = code_segment(image, &data->code);

    if (!text)
        return;

    uint64_t bias = data->code.start - data->code.offset + text->offset - text->range.address;

    for (size_t i = 0; i < image->segment_count; i++) {
        const struct image_segment *segment = &image->segments[i];
        uint64_t before = segment->range.address % page;

        if (segment->type == PT_LOAD && !(segment->flags & PF_X) && before <= segment->offset)
            add_placement(data, (struct placement){bias + segment->range.address - before,
                                                   roundup(before + segment->range.size, page),
                                                   segment->offset - before});
    }
}

/* GNU ld puts a file into memory as it lies on the disk. Where the code starts at offset 0, its
 * segment holds the CFI too. */
static void add_guesses(struct data_placements *data)
{
    const struct placement *code = &data->code;

    if (!code->offset || code->offset > code->start)
        return;
    add_placement(data, (struct placement){code->start - code->offset, code->offset, 0});
    add_placement(data, (struct placement){code->start + code->length,
                                           GUESS_TIMES_CODE * code->length + GUESS_FIXED,
                                           code->offset + code->length});
}

bool data_mappings_write(struct machine *machine, const struct recording *recording,
                         const struct record *record, struct perfdata_writer *writer,
                         struct error *error)
{
    if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER ||
        !record->mmap.executable || !record->mmap.length)
        return true;

    const struct address_space *space = machine_thread(machine, record->pid, record->tid)->space;
    const struct mapping *code = address_space_find(space, record->mmap.start);

    if (!code || code->object->kind != OBJECT_FILE || *code->path != '/')
        return true;

    uint64_t page = MAX(recording->page_size, SMALLEST_PAGE);
    const struct image *image = object_image(code->object);
    struct data_placements data = {.code = code->placement};
    uint8_t copy[UINT16_MAX];
    bool ok = true;

    find_room(&data, space, code, !image);
    if (image)
        add_segments(&data, image, page);
    else
        add_guesses(&data);
    memcpy(copy, record->bytes, record->size);
    for (const struct placement *each = data.items; ok && each < data.items + data.count; each++) {
        record_edit_into_data(recording, record, copy, each->start, each->length, each->offset);
        ok = perfdata_write(writer, copy, record->size, NULL, error);
    }
    return ok;
}
