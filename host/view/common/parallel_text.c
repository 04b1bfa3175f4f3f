#include "host/view/common/parallel_text.h"

#include "host/base/memory.h"
#include "host/base/work_queue.h"
#include "host/view/common/format.h"

enum { PREFETCH_AHEAD = 16 };

struct text_piece {
    struct buffer text, holes, filled;
    struct buffer positions; /* A size_t for each hole: where it is in the text. */
};

/* What the other threads read. It is apart from what the caller changes all the time. */
struct piece_writer {
    FILE *file;
    const struct hole_type *type;
    const void *context;
    struct work_queue *queue;
};

static void fill_piece(void *context, void *job)
{
    const struct piece_writer *writer = context;
    const struct hole_type *type = writer->type;
    struct text_piece *piece = job;
    const size_t *positions = (const size_t *)piece->positions.items;
    size_t count = piece->positions.count / sizeof *positions, done = 0;
    /* The piece shares a line of the cache with its neighbours, which other threads fill. */
    struct buffer filled = piece->filled;

    for (size_t i = 0; i < count; done = positions[i++]) {
        if (type->prefetch && i + PREFETCH_AHEAD < count)
            type->prefetch(piece->holes.items + (i + PREFETCH_AHEAD) * type->size);
        if (positions[i] > done)
            buffer_add(&filled, piece->text.items + done, positions[i] - done);
        type->fill(writer->context, &filled, piece->holes.items + i * type->size);
    }
    if (piece->text.count > done)
        buffer_add(&filled, piece->text.items + done, piece->text.count - done);
    piece->filled = filled;
    piece->text.count = piece->holes.count = piece->positions.count = 0;
}

static void write_piece(void *context, void *job)
{
    const struct piece_writer *writer = context;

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
    struct piece_writer *pieces = memory_alloc(1, sizeof *pieces);

    *pieces = (struct piece_writer){.file = file, .type = type, .context = context};
    pieces->queue = work_queue_create(&piece, pieces, threads > 1 ? threads : 0);
    *writer = (struct parallel_text){.text = text, .hole_size = type->size, .pieces = pieces};
    return writer;
}

void parallel_text_destroy(struct parallel_text *writer)
{
    parallel_text_flush(writer);
    work_queue_destroy(writer->pieces->queue);
    vec_deinit(&writer->holes);
    vec_deinit(&writer->positions);
    free(writer->pieces);
    free(writer);
}

/* Swapping buffers would be slower than copying: each small write would wait for a line of another
 * core's cache. */
void parallel_text_submit(struct parallel_text *writer)
{
    struct text_piece *piece = work_queue_next(writer->pieces->queue);

    buffer_add(&piece->text, writer->text->items, writer->text->count);
    buffer_add(&piece->holes, writer->holes.items, writer->holes.count);
    buffer_add(&piece->positions, writer->positions.items,
               writer->positions.count * sizeof(size_t));
    writer->text->count = writer->holes.count = writer->positions.count = 0;
    work_queue_submit(writer->pieces->queue);
}

void parallel_text_flush(struct parallel_text *writer)
{
    parallel_text_submit(writer);
    work_queue_wait(writer->pieces->queue);
}
