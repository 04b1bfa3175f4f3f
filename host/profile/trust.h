/* What limits a profile's trust: losses, throttling, unresolved code and stacks that stop early. */
#pragma once

#include "host/profile/profile.h"

/* Appends a line for each finding, with its reason and its fix. */
void trust_describe(const struct profile *profile, struct buffer *lines);
