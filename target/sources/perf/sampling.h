/* From the options of `ptarget record` to open counters that are known to sample. */
#pragma once

#include "target/sources/perf/counters.h"

#define OFF_CPU_NAME "off-cpu"

/* `counters` has its targets, and the events of -e, if any. Adds the default event, that of
 * --off-cpu and the helpers. `settings` is changed to what is really used. Says why if it fails. */
bool sampling_open(struct counters *counters, const struct record_options *options,
                   struct record_settings *settings);
