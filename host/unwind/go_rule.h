/* Rules for Go code, from the frame sizes in its own table. */
#pragma once

#include "host/unwind/site.h"

/* False if the site is in no Go function, or in one whose frame the table doesn't describe. */
bool go_rule(struct unwind_site *site, struct unwind_rule *rule);
