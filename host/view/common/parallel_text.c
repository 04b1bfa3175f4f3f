#include "host/view/common/parallel_text.h"

#include "host/base/memory.h"
#include "host/base/work_queue.h"
#include "host/view/common/format.h"

enum { PIECE_SIZE = 128 << 10 };

struct text_piece {
    struct buffer text, holes, filled;
    struct buffer positions; /* A size_t for each hole: where it is in the text. */
};

struct parallel_text {
    struct buffer *text;
    FILE *file;
    const struct hole_type *type;
    const void *context;
    struct work_queue *queue; /* NULL with one thread. */
    struct buffer holes, positions;
};

static void fill_piece(void *context, void *job)
{
    const struct parallel_text *writer = context;
    const struct hole_type *type = writer->type;
    const void *view = writer->context;
    struct text_piece *piece = job;
    const size_t *positions = (const size_t *)piece->positions.items;
    size_t count = piece->positions.count / sizeof *positions, done = 0;

    for (size_t i = 0; i < count; done = positions[i++]) {
        if (positions[i] > done)
            buffer_add(&piece->filled, piece->text.items + done, positions[i] - done);
        type->fill(view, &piece->filled, piece->holes.items + i * type->size);
    }
    if (piece->text.count > done)
        buffer_add(&piece->filled, piece->text.items + done, piece->text.count - done);
    piece->text.count = piece->holes.count = piece->positions.count = 0;
}

static void write_piece(void *context, void *job)
{
    const struct parallel_text *writer = context;

    format_flush(&((struct text_piece *)job)->filled, writer->file);
}

static void deinit_piece(void *context, void *job)
{
    struct text_piece *piece = job;

    (void)context;
    vec_deinit(&piece->text);
    vec_deinit(&piece->holes);
    vec_deinit(&piece->filled);
    vec_deinit(&piece->positions);
}

struct parallel_text *parallel_text_create(struct buffer *text, FILE *file,
                                           const struct hole_type *type, const void *context,
                                           unsigned threads)
{
    static const struct job_type piece = {fill_piece, write_piece, deinit_piece,
                                          sizeof(struct text_piece)};
    struct parallel_text *writer = memory_alloc(1, sizeof *writer);

    *writer = (struct parallel_text){.text = text, .file = file, .type = type, .context = context};
    if (threads > 1)
        writer->queue = work_queue_create(&piece, writer, threads);
    return writer;
}

void parallel_text_destroy(struct parallel_text *writer)
{
    parallel_text_flush(writer);
    work_queue_destroy(writer->queue);
    vec_deinit(&writer->holes);
    vec_deinit(&writer->positions);
    free(writer);
}

void parallel_text_add_hole(struct parallel_text *writer, const void *hole)
{
    if (!writer->queue) {
        writer->type->fill(writer->context, writer->text, hole);
        return;
    }
    buffer_add(&writer->holes, hole, writer->type->size);
    buffer_add(&writer->positions, &writer->text->count, sizeof(size_t));
}

/* Swapping them would be slower: each small write would wait for a line of another core's cache. */
static void hand_over(struct buffer *to, struct buffer *from)
{
    buffer_add(to, from->items, from->count);
    from->count = 0;
}

void parallel_text_submit(struct parallel_text *writer)
{
    if (!writer->queue) {
        format_flush(writer->text, writer->file);
        return;
    }

    struct text_piece *piece = work_queue_next(writer->queue);

    hand_over(&piece->text, writer->text);
    hand_over(&piece->holes, &writer->holes);
    hand_over(&piece->positions, &writer->positions);
    work_queue_submit(writer->queue);
}

void parallel_text_drain(struct parallel_text *writer)
{
    if (writer->text->count + writer->holes.count >= PIECE_SIZE)
        parallel_text_submit(writer);
}

void parallel_text_flush(struct parallel_text *writer)
{
    parallel_text_submit(writer);
    if (writer->queue)
        work_queue_wait(writer->queue);
}
