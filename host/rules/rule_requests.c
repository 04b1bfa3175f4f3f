#include "host/rules/rule_requests.h"

static int compare_places(const void *one, const void *other)
{
    const struct rule_range *a = &((const struct frame_rule *)one)->range;
    const struct rule_range *b = &((const struct frame_rule *)other)->range;

    if (a->tag != b->tag)
        return a->tag < b->tag ? -1 : 1;
    return (int)a->first - (int)b->first;
}

void rule_requests_sort(frame_rule_list *rules)
{
    if (rules->count)
        qsort(rules->items, rules->count, sizeof *rules->items, compare_places);
}

size_t rule_requests_fill(uint8_t request[static REQUEST_PIECE_MAX], const frame_rule_list *rules,
                          size_t *next)
{
    size_t used = 0;

    for (; *next < rules->count; ++*next) {
        const struct frame_rule *rule = &rules->items[*next];
        uint8_t bytes[RULE_WIRE_MAX];
        size_t size = (size_t)(frame_rule_put(bytes, rule, used ? rule - 1 : NULL) - bytes);

        if (size > REQUEST_PIECE_MAX - used)
            break;
        memcpy(request + used, bytes, size);
        used += size;
    }
    return used;
}
