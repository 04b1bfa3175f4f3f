#include "host/annotation/annotation.h"

#include "host/annotation/objdump.h"
#include "host/annotation/source.h"
#include "host/base/memory.h"
#include "host/profile/call_tree.h"

static bool explain_missing_code(struct object *object, struct error *error)
{
    const char *problem = object_problem(object);

    switch (object->kind) {
    case OBJECT_KERNEL:
        return error_set(error, "no vmlinux holds the kernel's code; name the one that the board "
                                "runs with -k/--vmlinux");
    case OBJECT_MODULE:
        return error_set(error, "the module's .ko file was not found; put it under lib/modules in "
                                "a --symfs root");
    case OBJECT_ANONYMOUS:
        return error_set(error, "the code was made at run time, and no file holds it");
    default:
        return error_set(error, "%s",
                         problem ? problem : "the file was not found; give its root with --symfs");
    }
}

static void link_jumps(struct annotation *annotation)
{
    vec_each(line, &annotation->lines)
        if (!line->is_source)
            vec_push(&annotation->instructions, (int)(line - annotation->lines.items));
    vec_each(line, &annotation->lines) {
        int at = line->has_target && line->flow == FLOW_JUMP
                     ? annotation_find(annotation, line->target)
                     : -1;

        line->jump_target = at;
        if (at >= 0)
            annotation->lines.items[at].is_target = true;
    }
}

struct annotation *annotation_create(const struct profile *profile, const struct symbol *symbol,
                                     const struct annotate_options *options, struct error *error)
{
    struct annotation *annotation = memory_alloc(1, sizeof *annotation);

    annotation->symbol = symbol;
    if (!(object_image(symbol->object) ? objdump_list(annotation, options, error)
                                       : explain_missing_code(symbol->object, error))) {
        error_prefix(error, "can't annotate %.200s in %s", symbol->name, symbol->object->name);
        annotation_destroy(annotation);
        return NULL;
    }
    source_locate(annotation);
    if (options->source)
        source_interleave(annotation, options);
    link_jumps(annotation);
    annotation_weigh(annotation, profile, NULL);
    return annotation;
}

void annotation_destroy(struct annotation *annotation)
{
    if (!annotation)
        return;
    vec_deinit(&annotation->lines);
    vec_deinit(&annotation->instructions);
    arena_deinit(&annotation->arena);
    free(annotation);
}

/* One block holds the totals, and then each instruction's weights. */
static void clear_weights(struct annotation *annotation, size_t events)
{
    size_t size = (annotation->instructions.count + 1) * events * sizeof(struct weight);

    if (!annotation->totals || annotation->event_count != events)
        annotation->totals = arena_alloc(&annotation->arena, size);
    memset(annotation->totals, 0, size);
    annotation->event_count = events;
    for (size_t i = 0; i < annotation->instructions.count; i++)
        annotation->lines.items[annotation->instructions.items[i]].weights =
            annotation->totals + (i + 1) * events;
}

void annotation_weigh(struct annotation *annotation, const struct profile *profile,
                      const struct task *only_thread)
{
    clear_weights(annotation, profile->recording->events.count);
    vec_each(row, &profile->rows) {
        const struct frame *leaf = row->stack->leaf;

        if (leaf->symbol != annotation->symbol ||
            (only_thread && row->task->tid != only_thread->tid))
            continue;

        int at = annotation_find(annotation, leaf->address - annotation->bias);

        if (at < 0)
            continue;
        weight_add(&annotation->lines.items[at].weights[row->event->index], row->weight);
        weight_add(&annotation->totals[row->event->index], row->weight);
    }
}

int annotation_find(const struct annotation *annotation, uint64_t address)
{
    const struct symbol *symbol = annotation->symbol;
    size_t low = 0;
    size_t high = annotation->instructions.count;

    if (address + annotation->bias - symbol->start >= (symbol->size ? symbol->size : 1))
        return -1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (annotation->lines.items[annotation->instructions.items[middle]].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? annotation->instructions.items[low - 1] : -1;
}

const struct symbol *annotation_function_of(const struct frame *frame)
{
    if (frame->symbol && frame->symbol->inlined)
        return object_symbol(frame->object, frame->address - frame->is_return);
    return frame->symbol;
}
