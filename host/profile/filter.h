/* Which samples a command was asked for. As in perf, times and CPUs choose a part of the recording,
 * whose samples are the whole that shares are of; the other filters only hide samples. */
#pragma once

#include "host/profile/pipeline.h"

struct filter;

/* With a NULL recording it only checks the syntax. */
struct filter *filter_create(const struct filter_options *options,
                             const struct recording *recording, struct error *error);
void filter_destroy(struct filter *filter);

/* False if it lets every sample through. */
bool filter_is_set(const struct filter *filter);
/* Looks at the sample's time and CPU only. Cuts a sample that lasts, as a wait does, to the time
 * that was asked for. */
bool filter_covers(const struct filter *filter, struct resolved_sample *sample, bool lasts);
bool filter_shows(const struct filter *filter, const struct resolved_sample *sample);
