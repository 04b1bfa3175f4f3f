/* --heap as a source of samples: from the preload library's queue to the sender. */
#pragma once

#include "target/sources/source.h"

extern const struct source heap_source;
