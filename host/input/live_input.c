#include "host/input/live_input.h"

bool live_input_feed(struct live_input *input, struct recording *recording, const void *bytes,
                     size_t size, const struct lean_stack *lean, struct error *error)
{
    struct record record;

    if (!input->pipeline) {
        input->pipeline = pipeline_create(recording, input->options, error);
        if (!input->pipeline)
            return false;
        input->start(input->context, recording);
    }
    if (!record_decode(recording, bytes, size, &record)) {
        pipeline_count_malformed(input->pipeline);
        return true;
    }
    if (record.type == PERF_RECORD_SAMPLE)
        record.sample.lean = lean;

    const struct pipeline_sink *sink = input->choose_sink(input->context, &record);

    if (sink)
        pipeline_feed(input->pipeline, &record, sink);
    return true;
}

void live_input_deinit(struct live_input *input)
{
    pipeline_destroy(input->pipeline);
}
