/* Puts the desk's requests together from their pieces, and hands each to the part that serves it.
 */
#pragma once

#include "shared/stream/control.h"

void requests_take_piece(const struct request_piece *piece);
