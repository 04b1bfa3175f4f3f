/* The board's threads and their mappings, as of the last record applied. */
#pragma once

#include "host/perfdata/record.h"
#include "host/symbols/resolver.h"

struct mapping {
    struct placement placement;
    struct object *object;
};

/* The mappings of one process, or of the kernel. */
struct address_space;

/* The executable mapping that holds `ip`, or NULL. Valid until the next record is applied. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t ip);
/* Equal versions mean equal mappings, even across spaces. */
uint64_t address_space_version(const struct address_space *space);
