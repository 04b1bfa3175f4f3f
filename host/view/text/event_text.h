/* What a recording says of itself and of its events, in perf's words. */
#pragma once

#include <stdio.h>

#include "host/perfdata/recording.h"

/* The attributes that aren't zero, as "NAME<equals>VALUE, …". */
void event_text_attributes(struct buffer *out, const struct event *event, const char *equals);
/* "{leader,member,…}", or just the name of an event that leads no others. */
void event_text_group(struct buffer *out, const struct recording *recording,
                      const struct event *leader);
/* The comment lines of --header. */
void event_text_print_header(FILE *file, const struct recording *recording);
