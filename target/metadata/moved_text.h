/* Text that a program has moved to anonymous memory: see shared/code_checksum.h. */
#pragma once

#include "target/metadata/synthesize.h"

/* The stamp of an anonymous mapping. */
uint32_t moved_text_stamp(const struct mapping_record *mapping);
/* Is given every line of a /proc/PID/maps in turn. If anonymous code goes on where a file's mapping
 * ends, and is what comes next in that file, makes it a mapping of the file. Returns its path. */
const char *moved_text_restore(struct mapping_record *mapping, const char *path);
