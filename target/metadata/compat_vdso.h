/* The vDSO of 32-bit processes, which a 64-bit agent must copy from one of them. */
#pragma once

#include <stdbool.h>

#include "target/metadata/synthesize.h"

enum { AGENT_HAS_COMPAT_VDSO = sizeof(long) == 8 };

/* Any executable mapping. */
void compat_vdso_note_mapping(const struct mapping_record *mapping, const char *path);
/* Sends a piece. False if there is nothing to send. */
bool compat_vdso_step(void);
void compat_vdso_resend(void);
