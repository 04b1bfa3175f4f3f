#include "host/perfdata/kmem_records.h"

#include "host/base/memory.h"
#include "host/perfdata/tracepoint.h"

enum {
    ZERO_SIZE_POINTER = 16, /* What kmalloc(0) gives. */
    ORDER_MAX = 30,
};

/* Linux 6.1 merged the two that end in _node into the others. */
static const struct kmem_kind kinds[] = {
    {"kmem:kmalloc", KMEM_SLAB, false},        {"kmem:kmem_cache_alloc", KMEM_SLAB, false},
    {"kmem:kmalloc_node", KMEM_SLAB, false},   {"kmem:kmem_cache_alloc_node", KMEM_SLAB, false},
    {"kmem:kfree", KMEM_SLAB, true},           {"kmem:kmem_cache_free", KMEM_SLAB, true},
    {"kmem:mm_page_alloc", KMEM_PAGES, false}, {"kmem:mm_page_free", KMEM_PAGES, true},
};

struct kmem_layout {
    const struct kmem_kind *kind; /* NULL for any other event. */
    struct tracepoint_field address, call_site, bytes, bytes_requested, node;
    struct tracepoint_field order, gfp_flags, migrate_type;
};

struct kmem_reader {
    const struct recording *recording;
    struct tracepoints *tracepoints;
    VEC(struct kmem_layout) layouts; /* By event. */
    size_t formats_seen;
    bool has_frame_numbers;
};

const struct kmem_kind *kmem_kind_of(const struct event *event)
{
    for (size_t i = 0; i < COUNT_OF(kinds) && event->attr.type == PERF_TYPE_TRACEPOINT; i++)
        if (strcmp(kinds[i].event_name, event->name) == 0)
            return &kinds[i];
    return NULL;
}

const struct event *kmem_find_event(const struct recording *recording,
                                    enum kmem_allocator allocator, bool is_free)
{
    vec_each(event, &recording->events) {
        const struct kmem_kind *kind = kmem_kind_of(*event);

        if (kind && kind->allocator == allocator && kind->is_free == is_free)
            return *event;
    }
    return NULL;
}

struct kmem_reader *kmem_reader_create(const struct recording *recording)
{
    struct kmem_reader *reader = memory_alloc(1, sizeof *reader);

    reader->recording = recording;
    reader->tracepoints = tracepoints_create(recording, NULL, NULL);
    return reader;
}

void kmem_reader_destroy(struct kmem_reader *reader)
{
    tracepoints_destroy(reader->tracepoints);
    vec_deinit(&reader->layouts);
    free(reader);
}

static struct kmem_layout find_layout(struct kmem_reader *reader, const struct event *event)
{
    struct tracepoints *formats = reader->tracepoints;
    struct kmem_layout layout = {.kind = kmem_kind_of(event)};

    if (layout.kind && layout.kind->allocator == KMEM_SLAB) {
        layout.address = tracepoints_find_field(formats, event, "ptr");
        layout.call_site = tracepoints_find_field(formats, event, "call_site");
        layout.bytes = tracepoints_find_field(formats, event, "bytes_alloc");
        layout.bytes_requested = tracepoints_find_field(formats, event, "bytes_req");
        layout.node = tracepoints_find_field(formats, event, "node");
    } else if (layout.kind) {
        layout.address = tracepoints_find_field(formats, event, "pfn");
        reader->has_frame_numbers |= layout.address.size;
        if (!layout.address.size)
            layout.address = tracepoints_find_field(formats, event, "page");
        layout.order = tracepoints_find_field(formats, event, "order");
        layout.gfp_flags = tracepoints_find_field(formats, event, "gfp_flags");
        layout.migrate_type = tracepoints_find_field(formats, event, "migratetype");
    }
    return layout;
}

/* A live recording gains its formats after its events. */
static const struct kmem_layout *layout_of(struct kmem_reader *reader, const struct event *event)
{
    const struct recording *recording = reader->recording;

    if (reader->formats_seen != recording->tracepoint_formats.count)
        reader->layouts.count = 0;
    reader->formats_seen = recording->tracepoint_formats.count;
    while (reader->layouts.count <= event->index) {
        struct kmem_layout layout =
            find_layout(reader, recording->events.items[reader->layouts.count]);

        vec_push(&reader->layouts, layout);
    }
    return &reader->layouts.items[event->index];
}

static void read_slab(const struct recording *recording, const struct kmem_layout *layout,
                      const struct record *sample, struct kmem_record *record)
{
    record->call_site = tracepoint_number(recording, sample, layout->call_site);
    record->bytes = (uint32_t)tracepoint_number(recording, sample, layout->bytes);
    record->bytes_requested =
        (uint32_t)tracepoint_number(recording, sample, layout->bytes_requested);
    if (layout->node.size)
        record->node = (int)tracepoint_number(recording, sample, layout->node);
    record->has_failed = record->address <= ZERO_SIZE_POINTER;
}

static bool read_pages(const struct kmem_reader *reader, const struct kmem_layout *layout,
                       const struct record *sample, struct kmem_record *record)
{
    const struct recording *recording = reader->recording;
    uint64_t no_page =
        reader->has_frame_numbers ? UINT64_MAX >> (64 - 8 * layout->address.size) : 0;

    record->order = (uint32_t)tracepoint_number(recording, sample, layout->order);
    record->gfp_flags = (uint32_t)tracepoint_number(recording, sample, layout->gfp_flags);
    record->migrate_type = (uint32_t)tracepoint_number(recording, sample, layout->migrate_type);
    record->has_failed = record->address == no_page;
    if (record->order > ORDER_MAX)
        return false;
    record->bytes = (uint64_t)(recording->page_size ?: USUAL_PAGE_SIZE) << record->order;
    return true;
}

bool kmem_read(struct kmem_reader *reader, const struct record *sample, struct kmem_record *record)
{
    const struct kmem_layout *layout = layout_of(reader, sample->event);

    if (!layout->kind || !tracepoint_has(sample, layout->address))
        return false;
    *record = (struct kmem_record){
        .allocator = layout->kind->allocator,
        .is_free = layout->kind->is_free,
        .address = tracepoint_number(reader->recording, sample, layout->address),
        .node = NO_NODE,
    };
    if (record->allocator == KMEM_PAGES)
        return read_pages(reader, layout, sample, record);
    read_slab(reader->recording, layout, sample, record);
    return true;
}

bool kmem_has_frame_numbers(const struct kmem_reader *reader)
{
    return reader->has_frame_numbers;
}

void kmem_name_flags(struct kmem_reader *reader, struct buffer *out, const struct record *sample)
{
    static const char label[] = "gfp_flags=";
    struct buffer fields = {0};

    tracepoints_describe(reader->tracepoints, &fields, sample);

    const char *names = strstr(buffer_text(&fields), label);

    if (names)
        buffer_add(out, names + strlen(label), strcspn(names + strlen(label), " "));
    vec_deinit(&fields);
}
