/* Packs frame rules into requests. Each request stands alone, since any may be lost. */
#pragma once

#include "host/rules/block_rules.h"
#include "shared/stream/control.h"

/* Into the order in which they take the fewest bytes. That also has the narrow rules first, so the
 * agent never goes by a wide one for want of its exception. */
void rule_requests_sort(frame_rule_list *rules);
/* Writes as many rules as fit, from `*next` on, and moves that past them. Returns the size. */
size_t rule_requests_fill(uint8_t request[static REQUEST_PIECE_MAX], const frame_rule_list *rules,
                          size_t *next);
