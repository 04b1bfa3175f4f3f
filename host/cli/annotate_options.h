/* The options of every command that can show a disassembly. */
#pragma once

#include "host/annotation/annotation.h"

extern const struct annotate_options annotate_defaults;
/* Values: struct annotate_options. */
extern const struct option_spec annotate_specs[];
