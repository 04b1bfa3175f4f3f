/* The sort keys for data addresses, data sources and weights. They need the pipeline's `by_data`.
 */
#pragma once

#include "host/profile/histogram.h"

enum { DATA_KEYS = 13 };

extern const struct sort_key data_keys[DATA_KEYS];

/* Those of --mem-mode. */
#define MEMORY_SORT_ORDER \
    "local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,local_ins_lat"

bool sort_order_has_data(const struct sort_order *order);
/* Fails if none of the events has what one of the keys shows. */
bool sort_order_check_data(const struct sort_order *order, const struct recording *recording,
                           struct error *error);
