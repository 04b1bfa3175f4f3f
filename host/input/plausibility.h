/* Whether a file on the desk can be the one that ran, where the recording holds no identity. This
 * can show that a file is wrong, and never that it is right. */
#pragma once

#include "host/input/evidence.h"

/* Why the file can't be the one, or NULL. The text is in the arena. */
const char *plausibility_check(const struct image *image, const struct file_evidence *evidence,
                               struct arena *arena);
