#include "target/sources/perf/kmem.h"

static bool add(struct event_list *events, const char *names, enum kmem_role role)
{
    unsigned first = events->count;

    if (!event_list_parse(events, names))
        return false;
    for (struct evsel *event = events->items + first; event < events->items + events->count;
         event++) {
        event->kmem = role;
        event->attr.sample_period = 1;
    }
    return true;
}

/* The patterns also find kmalloc_node and kmem_cache_alloc_node, which went away in Linux 6.1. */
bool kmem_add_events(struct event_list *events)
{
    return add(events, "kmem:kmalloc*,kmem:kmem_cache_alloc*", KMEM_SLAB_ALLOCATION) &&
           add(events, "kmem:mm_page_alloc", KMEM_PAGE_ALLOCATION) &&
           add(events, "kmem:kfree,kmem:kmem_cache_free,kmem:mm_page_free", KMEM_FREE);
}
