#include "host/profile/kernel_time.h"

struct mapping kernel_time_mapping(struct resolver *resolver)
{
    static const char name[] = "[kernel]";
    struct object *object = resolver_object(resolver, name, NULL, false, -1);

    if (!object_symbol(object, KERNEL_TIME_ADDRESS))
        object_add_symbol(object, KERNEL_TIME_ADDRESS, 1, name);
    return (struct mapping){
        .placement.length = KERNEL_TIME_ADDRESS + 1, .object = object, .path = name};
}
