/* Signal trampolines, known by their code: many have no tables, and some have wrong ones. */
#pragma once

#include "host/unwind/core/code.h"

bool trampoline_rule(const struct code *code, uint64_t address, bool is_return,
                     struct unwind_rule *rule);
