/* ARM's exception tables, .ARM.exidx and .ARM.extab. They describe the body of a function, and are
 * wrong in its prologue and epilogues. */
#pragma once

#include "host/unwind/core/code.h"

/* False also where the entry says "can't unwind", which means only that there is no table. */
bool exidx_rule(const struct code *code, uint64_t address, struct unwind_rule *rule);
