/* Fills a recording from what the agent says of the board. A message that comes again, as it does
 * after a gap, changes nothing. Set `recording` in a zeroed one. */
#pragma once

#include "host/perfdata/recording.h"
#include "shared/stream/codec.h"

struct metadata_reader {
    struct recording *recording;
    struct table seen;
    struct received_format {
        struct buffer text;
        size_t index; /* In recording.tracepoint_formats, once there is text. */
    } formats[STREAM_EVENTS_MAX];
};

void metadata_reader_deinit(struct metadata_reader *reader);
/* Also gives the codec the byte order and the events' layouts. */
bool metadata_reader_take_facts(struct metadata_reader *reader, struct cursor facts,
                                struct codec *codec, struct error *error);
/* Returns true if the message was news. */
bool metadata_reader_take_message(struct metadata_reader *reader, enum message_type type,
                                  struct cursor body);
