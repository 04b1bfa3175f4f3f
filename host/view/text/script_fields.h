/* Which fields `script` prints for an event, and the -F syntax that changes them. */
#pragma once

#include "host/perfdata/recording.h"

enum script_field {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_MISC = 1 << 4,
    FIELD_TIME = 1 << 5,
    FIELD_PERIOD = 1 << 6,
    FIELD_EVENT = 1 << 7,
    FIELD_TRACE = 1 << 8,
    FIELD_ADDR = 1 << 9,
    FIELD_IP = 1 << 10,
    FIELD_SYM = 1 << 11,
    FIELD_SYMOFF = 1 << 12,
    FIELD_DSO = 1 << 13,
    FIELD_DSOFF = 1 << 14,
    FIELD_SRCLINE = 1 << 15,
    FIELD_UREGS = 1 << 16,
    FIELD_DATA_SRC = 1 << 17,
    FIELD_WEIGHT = 1 << 18,
    FIELD_INS_LAT = 1 << 19,
    FIELD_PHYS_ADDR = 1 << 20,
    FIELD_IREGS = 1 << 21,
};

enum event_class { CLASS_HARDWARE, CLASS_SOFTWARE, CLASS_TRACE, CLASS_RAW, CLASS_BREAK, CLASSES };

/* A zeroed one gives the default layout. */
struct script_fields {
    struct field_choice {
        bool replaces_default;
        unsigned added, removed;
    } by_class[CLASSES];
};

/* Applies one -F: "[CLASS:]FIELD,…", "[CLASS:]+FIELD,-FIELD", or "CLASS:" to hide a class. */
bool script_fields_parse(struct script_fields *fields, const char *text, struct error *error);
/* Without those that the event didn't record. 0 hides its samples. */
unsigned script_fields_of(const struct script_fields *fields, const struct recording *recording,
                          const struct event *event);
/* Fails if a field was asked for by name and none of the events that it is for recorded it. */
bool script_fields_check(const struct script_fields *fields, const struct recording *recording,
                         struct error *error);
