/* Follows the perf maps and jitdumps of processes that make code at run time, and sends each line
 * as it is written. shared/jit_function.h says what the desk is told. */
#pragma once

#include <stdbool.h>

#include "target/metadata/synthesize.h"

/* `attr` says which clock the records have. */
void jit_maps_init(const struct perf_event_attr *attr);
/* An executable mapping, as an MMAP2 record. */
void jit_maps_note_mapping(const struct mapping_record *mapping, const char *path);
/* A record of a task or a mapping. */
void jit_maps_note_task(const struct perf_event_header *record);
/* Only the files of processes that are sampled are read. */
void jit_maps_note_sample(uint32_t process);
/* Each file is looked at once more, and with `from_start` is sent again. */
void jit_maps_check_all(bool from_start);
/* Returns how much of that time may pass until the next step. */
int jit_maps_limit_sleep(int milliseconds);
/* Sends a line if it may, or looks for more. False if there is nothing to do for now. */
bool jit_maps_step(bool may_send);
bool jit_maps_have_unsent_lines(void);
