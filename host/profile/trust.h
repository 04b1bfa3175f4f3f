/* What limits a profile's trust: losses, throttling, unresolved code and stacks that stop early. */
#pragma once

#include "host/profile/profile.h"

/* Appends a line for each finding, with its reason and its fix. */
void trust_describe(const struct profile *profile, struct buffer *lines);
/* Only the lines about lost samples and records. */
void trust_describe_losses(const struct profile *profile, struct buffer *lines);
/* Only the line about names from files that the recording doesn't identify. */
void trust_describe_unchecked(const struct profile *profile, struct buffer *lines);
/* The same as a notice, for a command that keeps no profile. */
void trust_notice_unchecked(const struct recording *recording, const struct provenance *provenance);

/* The agent's own counts where there are any, else what the kernel's LOST records say. */
struct losses trust_losses(const struct profile *profile);
/* In the kernel, the agent and the link together. */
uint64_t trust_lost_samples(const struct profile *profile);

/* In samples. Chains that the kernel walked are in neither, since they don't say why they end. */
struct stack_tally {
    uint64_t unwound, whole;
};

struct stack_tally trust_stacks(const struct profile *profile);
