#include <inttypes.h>
#include <stdio.h>

#include "host/input/input.h"
#include "host/unwind/unwind.h"
#include "tests/unwind/probe.h"

static uint64_t words, frames;

static void count_words(void *context, const struct resolved_sample *sample)
{
    (void)context;
    if (!sample->user || !sample->record->sample.lean)
        return;
    words += sample->record->sample.lean->word_count;
    frames += sample->user->count;
}

int probe_words(const char *recording, const char *symfs)
{
    struct pipeline_options options = {.symbols.symfs = {{symfs}, 1}, .skips_analyses = true};
    struct error error;
    struct input *input = input_open(recording, &options, &error);
    bool done = input && input_run(input, &(struct pipeline_sink){.sample = count_words}, &error);

    if (done)
        printf("%" PRIu64 " %" PRIu64 "\n", words, frames);
    else
        notice("%s", error.text);
    input_close(input);
    return !done;
}
