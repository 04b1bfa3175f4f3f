/* Finds the callers or callees of one node of an outline. */
#pragma once

#include "host/view/tui/outline.h"

/* Sets the node's children, heaviest first, unless that has been done. */
void outline_find_children(struct outline *outline, struct outline_node *node);
/* Tells entries apart, the same in every histogram of one order. */
uint64_t outline_entry_key(const struct sort_order *order, const struct histogram_entry *entry);
