/* Perf events as a source of samples: from the kernel's rings to the sender. */
#pragma once

#include "target/sources/source.h"

extern const struct source perf_source;
