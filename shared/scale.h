/* Ratios in integers, since a board may have no FPU. */
#pragma once

#include <stdint.h>

/* value * times / over, without overflow in between. 0 if `over` is. */
uint64_t scale_by(uint64_t value, uint64_t times, uint64_t over);
