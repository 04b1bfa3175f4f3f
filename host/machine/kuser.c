#include "host/machine/kuser.h"

struct mapping kuser_mapping(const struct kuser_helpers *kuser, struct resolver *resolver)
{
    struct object *object = resolver_object(resolver, kuser->path, NULL, false, 0);

    for (size_t i = 0; i < kuser->count; i++) {
        const struct kuser_helper *helper = &kuser->helpers[i];
        uint64_t end = i + 1 < kuser->count ? helper[1].start : kuser->end;

        object_add_symbol(object, helper->start - kuser->page, end - helper->start, helper->name);
    }
    return (struct mapping){
        .placement = {kuser->start, kuser->end - kuser->start, kuser->start - kuser->page},
        .object = object,
    };
}
