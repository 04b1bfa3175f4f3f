/* A page's heap: the leak suspects, and the curves that heap.js plots. */
#include <inttypes.h>

#include "host/profile/heap_limits.h"
#include "host/view/common/heap_text.h"
#include "host/view/common/json.h"
#include "host/view/page/content.h"

static void add_curve(struct buffer *json, const char *name, const struct heap_curve *curve,
                      size_t point_count)
{
    json_open(json, name, '[');
    for (size_t point = 0; point < point_count; point++)
        json_value(json, NULL, "%" PRIu64, curve->bytes[point]);
    json_close(json, ']');
}

static void add_limits(struct buffer *json, const struct heap_summary *heap)
{
    struct buffer lines = {0};

    heap_limits_describe(heap, &lines);
    heap_add_doubts(&lines, heap);
    json_text(json, "limits", buffer_text(&lines));
    vec_deinit(&lines);
}

void page_add_heap(struct page_content *content, const struct profile *profile)
{
    const struct heap_summary *heap = heap_summary_of(profile);
    struct buffer *json = &content->json;

    if (!heap)
        return;
    json_open(json, "heap", '{');
    heap_add_json(json, heap);
    add_limits(json, heap);
    json_value(json, "stepNs", "%" PRIu64, heap->step);
    json_open(json, "curves", '[');
    for (size_t i = 0; i < heap->curve_count; i++) {
        json_open(json, NULL, '{');
        heap_add_stack_json(json, heap->curves[i].stack);
        add_curve(json, "bytes", &heap->curves[i], heap->point_count);
        json_close(json, '}');
    }
    json_close(json, ']');
    add_curve(json, "wholeCurve", &heap->whole_curve, heap->point_count);
    add_curve(json, "residentCurve", &heap->resident_curve, heap->point_count);
    json_close(json, '}');
}
