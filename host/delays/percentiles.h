/* The spread of some lengths of time. */
#pragma once

#include <stdint.h>

#include "host/base/vec.h"

typedef VEC(uint64_t) time_list;

/* Each is one of the values: the least that this share of them doesn't exceed. */
struct percentiles {
    uint64_t count, median, p90, p99, p999, worst;
};

/* It sorts and empties the list. */
struct percentiles percentiles_take(time_list *times);
