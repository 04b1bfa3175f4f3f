/* Tells the desk which file each mapping is of: its build-id, or else its fingerprint. A file is
 * read once, in short steps. shared/file_identity.h says what a stamp is. */
#pragma once

#include <stdbool.h>

#include "target/metadata/mapped_file.h"

/* Returns the stamp for an MMAP2 record, and queues the file unless the desk has its identity. */
uint32_t identities_stamp(const struct mapping_record *mapping, const char *path,
                          struct mapping_age age);
/* Reads a little of the first queued file. False if there is none. */
bool identities_step(void);
/* The queue should be served before more mappings are described. */
bool identities_are_crowded(void);
/* True once after a file found no room in the queue. Its next mapping queues it again. */
bool identities_take_overflow(void);
/* Each identity is sent again with the file's next mapping. */
void identities_resend(void);
