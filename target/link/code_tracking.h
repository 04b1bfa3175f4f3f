/* Keeps what the encoder knows of the board's code up to date with the records that it sends. */
#pragma once

#include "shared/perf_abi.h"
#include "shared/stream/codec.h"

/* Returns the code_file_key() of a mapping of code, and else 0. */
uint32_t code_tracking_note(struct board_code *code, const struct perf_event_header *record);
