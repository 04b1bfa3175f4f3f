/* Follows the records other than samples: applies them to the machine, counts the losses, and gives
 * them to the analyses and the sink. */
#pragma once

#include "host/pipeline/state.h"

void sideband_feed(struct pipeline *pipeline, const struct record *record);
/* Takes in what a live recording has gained between its records, such as kernel symbols. */
void sideband_catch_up(struct pipeline *pipeline);
