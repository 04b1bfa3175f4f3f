#include "host/view/common/parallel_text.h"

#include "host/base/memory.h"
#include "host/base/work_queue.h"
#include "host/view/common/format.h"

enum { PIECE_SIZE = 128 << 10 };

struct text_piece {
    struct buffer text, holes, filled;
    VEC(size_t) positions; /* Of each hole in the text. */
};

struct parallel_text {
    struct buffer *text;
    FILE *file;
    const struct hole_type *type;
    const void *context;
    struct work_queue *queue; /* NULL with one thread. */
    struct text_piece *piece; /* Its text is still in the caller's buffer. */
};

static void fill_piece(void *context, void *job)
{
    const struct parallel_text *writer = context;
    const struct hole_type *type = writer->type;
    const void *view = writer->context;
    struct text_piece *piece = job;
    size_t done = 0;

    for (size_t i = 0; i < piece->positions.count; done = piece->positions.items[i++]) {
        if (piece->positions.items[i] > done)
            buffer_add(&piece->filled, piece->text.items + done, piece->positions.items[i] - done);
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
    if (threads > 1) {
        writer->queue = work_queue_create(&piece, writer, threads);
        writer->piece = work_queue_next(writer->queue);
    }
    return writer;
}

void parallel_text_destroy(struct parallel_text *writer)
{
    parallel_text_flush(writer);
    work_queue_destroy(writer->queue);
    free(writer);
}

void parallel_text_add_hole(struct parallel_text *writer, const void *hole)
{
    if (!writer->queue) {
        writer->type->fill(writer->context, writer->text, hole);
        return;
    }
    buffer_add(&writer->piece->holes, hole, writer->type->size);
    vec_push(&writer->piece->positions, writer->text->count);
}

void parallel_text_submit(struct parallel_text *writer)
{
    if (!writer->queue) {
        format_flush(writer->text, writer->file);
        return;
    }

    struct buffer empty = writer->piece->text;

    writer->piece->text = *writer->text;
    *writer->text = empty;
    work_queue_submit(writer->queue);
    writer->piece = work_queue_next(writer->queue);
}

void parallel_text_drain(struct parallel_text *writer)
{
    if (writer->text->count + (writer->queue ? writer->piece->holes.count : 0) >= PIECE_SIZE)
        parallel_text_submit(writer);
}

void parallel_text_flush(struct parallel_text *writer)
{
    parallel_text_submit(writer);
    if (writer->queue)
        work_queue_wait(writer->queue);
}
