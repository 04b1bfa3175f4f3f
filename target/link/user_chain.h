/* The user's part of a lean sample's call chain.
 *
 * A stack copy holds only the top of the stack in use. The kernel's walk by frame pointers also
 * reaches below that, and from Go's system stack to the goroutine's. So it is asked for too, and
 * travels in the few samples where it goes on beyond the copy. */
#pragma once

#include "shared/stream/lean.h"

/* Cuts it off, unless it goes on beyond the copy. The sample then gets MISC_FRAME_CHAIN. */
void user_chain_trim(const struct sample_layout *layout, const struct lean_filter *filter,
                     struct sample_parts *parts);
