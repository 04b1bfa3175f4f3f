#include "target/sources/perf/chains.h"

#include "target/sources/perf/features.h"

void chains_state_limit(struct perf_event_attr *attr)
{
    struct perf_event_attr trial = {.type = PERF_TYPE_SOFTWARE, .disabled = 1, .exclude_kernel = 1};
    int sysctl = features_sysctl("perf_event_max_stack", 0);
    uint16_t limit = sysctl < UINT16_MAX ? (uint16_t)sysctl : UINT16_MAX;

    /* Linux 4.7 has the sysctl, and refuses the field. */
    trial.sample_max_stack = limit;
    if (limit && features_accepts(&trial, 0, -1))
        attr->sample_max_stack = limit;
}
