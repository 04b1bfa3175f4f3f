/* perf's unwinder reads a file's CFI at its address in the process, so it needs the mappings that
 * aren't executable too. The agent doesn't spend the link on them: they follow from the executable
 * one. */
#pragma once

#include "host/machine/machine.h"
#include "host/perfdata/writer.h"

/* Writes those that belong with an MMAP2 record, which the machine has just applied. None of them
 * overlaps an executable mapping, so they change no name. */
bool data_mappings_write(struct machine *machine, const struct recording *recording,
                         const struct record *record, struct perfdata_writer *writer,
                         struct error *error);
