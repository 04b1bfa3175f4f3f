/* Fills a recording from what the agent says of the board. A message that comes again, as it does
 * after a gap, changes nothing. Set `recording` in a zeroed one. */
#pragma once

#include "host/perfdata/recording.h"
#include "shared/codec.h"

struct describer {
    struct recording *recording;
    struct table seen;
    struct described_format {
        struct buffer text;
        size_t place; /* In recording.tracepoint_formats, once there is text. */
    } formats[STREAM_EVENTS_MAX];
};

void describer_deinit(struct describer *describer);
/* Also gives the codec the byte order and the events' layouts. */
bool describer_take_facts(struct describer *describer, struct cursor facts, struct codec *codec,
                          struct error *error);
/* Returns true if the message was news. */
bool describer_take_message(struct describer *describer, enum message_type type,
                            struct cursor body);
