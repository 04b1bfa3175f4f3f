/* Rules for Go code, from the frame sizes in its own table. */
#pragma once

#include "host/unwind/site.h"

/* False if the site is in no Go function, or in one whose frame the table doesn't describe. */
bool go_rule(struct unwind_site *site, struct unwind_rule *rule);
/* For a site with such a rule, on x86-64: whether its function has made a frame record. */
bool go_has_frame_record(const struct unwind_site *site);
/* The start of the function in which the closure at `address` is written, or 0. */
uint64_t go_closure_parent(struct code *code, uint64_t address);
