/* The lines of /proc/PID/maps. */
#pragma once

#include "target/metadata/synthesize.h"

/* Fills in an MMAP2 record but for its process, and returns the name, which lies in the line. NULL
 * unless the mapping is executable. */
const char *proc_maps_parse(char *line, struct mapping_record *record);
/* The same for data too, which is marked in the record's header. */
const char *proc_maps_parse_any(char *line, struct mapping_record *record);
