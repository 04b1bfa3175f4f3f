/* Decodes the kernel's records other than samples: tasks, mappings, losses and switches. */
#pragma once

#include "host/perfdata/record.h"
#include "shared/cursor.h"

/* `in` follows the header. False if the record is too short for its fields. */
bool sideband_decode(struct cursor in, const struct perf_event_attr *attr, struct record *record);
