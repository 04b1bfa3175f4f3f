/* A perf.data, through the reader and the whole pipeline, into the sums of a report. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/base/file.h"
#include "host/input/input.h"
#include "host/perfdata/format.h"
#include "host/profile/histogram.h"
#include "host/profile/trust.h"
#include "shared/bytes.h"

static void sum_up(struct profile *profile)
{
    struct histogram_options options = {.children = true};
    struct buffer trust = {0};
    struct event_set *sets;
    struct error error;
    size_t count = histogram_event_sets(profile, true, &sets);

    sort_order_parse(&options.order, NULL, &error);
    for (size_t i = 0; i < count; i++)
        histogram_destroy(histogram_create(profile, sets[i], &options));
    trust_describe(profile, &trust);
    vec_deinit(&trust);
    free(sets);
}

static void read_file(const char *path, size_t variant)
{
    /* A root that holds no file, so that a finding doesn't depend on this machine's. */
    struct pipeline_options options = {
        .symbols = {.symfs = {.items = {"/proc/self/fdinfo"}, .count = 1}},
        .filter.time = variant % 3 ? NULL : "10%-90%",
        .inlines = variant % 2};
    struct error error;
    struct input *input = input_open(path, &options, &error);

    if (!input)
        return;

    struct profile *profile =
        profile_create(input->recording, pipeline_provenance(input->pipeline));

    input->file_order = variant % 7 == 0;
    input_load_profile(input, profile, &error);
    pipeline_sweep(input->pipeline, profile);
    sum_up(profile);
    profile_destroy(profile);
    input_close(input);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char path[32];
    int ends[2];

    /* Anything else would be taken for a capture, which has a fuzzer of its own. */
    if (size < 8 || bytes_u64(bytes, bytes[0] == '2') != PERFDATA_MAGIC)
        return -1;
    /* A pipe takes the paths that copy records, and a file those that map them. */
    if (size % 5 == 0 && size <= 4096) {
        if (pipe(ends) < 0)
            abort();
    } else {
        ends[0] = memfd_create("perf.data", 0);
        ends[1] = dup(ends[0]);
    }
    if (!file_write(ends[1], bytes, size))
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[0]);
    close(ends[1]);
    read_file(path, size);
    close(ends[0]);
    return 0;
}
