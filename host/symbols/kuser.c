#include "host/symbols/kuser.h"

#include "host/base/memory.h"

struct object *kuser_object(struct resolver *resolver)
{
    static const struct {
        uint64_t start;
        const char *name;
    } helpers[] = {
        {KUSER_CMPXCHG64, "__kuser_cmpxchg64"},
        {KUSER_MEMORY_BARRIER, "__kuser_memory_barrier"},
        {0xffff0fc0, "__kuser_cmpxchg"},
        {0xffff0fe0, "__kuser_get_tls"},
        {KUSER_END, NULL},
    };
    struct object *object = resolver_object(resolver, "[vectors]", NULL, false, 0);

    for (size_t i = 0; i + 1 < COUNT_OF(helpers); i++)
        object_add_symbol(object, helpers[i].start - KUSER_PAGE,
                          helpers[i + 1].start - helpers[i].start, helpers[i].name);
    return object;
}
