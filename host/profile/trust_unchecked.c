/* The notes about names from files that the recording doesn't identify. */
#include "host/profile/trust.h"

enum { FILES_NAMED = 5 };

static void list_names(const object_list *objects, struct buffer *text)
{
    for (size_t i = 0; i < objects->count && i < FILES_NAMED; i++)
        buffer_printf(text, "%s%s", i ? ", " : "", objects->items[i]->name);
    if (objects->count > FILES_NAMED)
        buffer_printf(text, " and %zu more", objects->count - FILES_NAMED);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(struct object *const *)left)->name, (*(struct object *const *)right)->name);
}

static void describe(object_list *objects, bool from_our_agent, struct buffer *text)
{
    vec_sort(objects, compare_names);
    buffer_add_text(text, "the names in ");
    list_names(objects, text);
    buffer_printf(text,
                  " hold only if the desk has the very builds that ran, which the recording "
                  "doesn't show; %s",
                  from_our_agent ? "record again as root, on a link that loses nothing"
                                 : "record with this release's ptarget, or link with --build-id");
}

/* Only our agent marks where such records were lost, and describes the processes afresh. */
static bool may_have_stale_mappings(const struct profile *profile)
{
    const struct recording *recording = profile->recording;
    struct losses losses = trust_losses(profile);

    return !recording->has_stamps && (losses.known ? losses.mapping_gaps : losses.kernel);
}

void trust_describe_unchecked(const struct profile *profile, struct buffer *lines)
{
    struct table seen = {0};
    object_list objects = {0};

    vec_each(row, &profile->rows) {
        for (unsigned i = 0; i < row->stack->depth; i++) {
            const struct frame *frame = row->stack->frames[i];

            if (frame->symbol && !table_get(&seen, frame->object->id)) {
                table_add(&seen, frame->object->id, frame->object);
                if (object_is_unchecked(frame->object))
                    vec_push(&objects, frame->object);
            }
        }
    }
    if (objects.count) {
        buffer_add_text(lines, "Unchecked: ");
        describe(&objects, profile->recording->has_stamps, lines);
        vec_push(lines, '\n');
    }
    if (may_have_stale_mappings(profile))
        buffer_add_text(lines,
                        "Unchecked: records were lost, so code that was mapped meanwhile may "
                        "have the names of what lay there before; record with this "
                        "release's ptarget\n");
    table_deinit(&seen);
    vec_deinit(&objects);
}

void trust_notice_unchecked(const struct recording *recording, const struct provenance *provenance)
{
    object_list objects = {0};
    struct buffer text = {0};

    resolver_list_unchecked(provenance->resolver, &objects);
    if (objects.count) {
        describe(&objects, recording->has_stamps, &text);
        notice("unchecked: %s", buffer_text(&text));
    }
    vec_deinit(&objects);
    vec_deinit(&text);
}
