#pragma once

#include "host/profile/profile.h"

/* Appends a line with the files that would name the most, callers included, and one with where to
 * look for them. Nothing if no file would make a difference worth telling. */
void missing_files_describe(const struct profile *profile, struct buffer *lines);
