/* The sources of samples that this agent has. */
#pragma once

#include "target/sources/source.h"

/* It ends with NULL. */
extern const struct source *const source_table[];
