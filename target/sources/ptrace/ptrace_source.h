/* Samples by ptrace, for a kernel whose perf events are missing, forbidden or too old. This is the
 * agent's side: it starts the tracer (tracer.h), and sends what that puts into the queue. */
#pragma once

#include "target/sources/source.h"

extern const struct source ptrace_source;

/* Why it can't do what the session asks for, or NULL. The text is valid until the next call. */
const char *ptrace_source_refusal(void);
