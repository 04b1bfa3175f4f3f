/* The call chains that the kernel walks by frame pointers. */
#pragma once

#include "target/kernel.h"

/* For a kernel that can't copy user stacks: what it takes to have callers there. */
#ifdef __mips__
#define CHAINS_ADVICE \
    "on MIPS that gives only the kernel's frames, and the program's need Linux 5.13"
#elif defined __arm__
#define CHAINS_ADVICE "build with -marm -mapcs-frame -fno-omit-frame-pointer"
#else
#define CHAINS_ADVICE "build with -fno-omit-frame-pointer"
#endif

/* Puts the kernel's limit on a chain's length into the attributes, where the kernel allows that.
 * It changes no chain, but tells the desk which of them were cut. */
void chains_state_limit(struct perf_event_attr *attr);
