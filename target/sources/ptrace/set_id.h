/* An exec that is traced by an ordinary user doesn't give a set-user-ID program its privileges, nor
 * one with file capabilities. If a sample's moment meets such an exec, the thread makes it again,
 * untraced and before the program's first instruction. */
#pragma once

#include "target/sources/ptrace/registers.h"

/* Whether our tracing has that effect. */
bool set_id_is_at_risk(void);
/* For a thread that has made an exec while traced. */
bool set_id_was_denied(int thread);
/* For one that is stopped at the end of that exec, and is then let go. */
void set_id_execute_again(int thread, struct registers *registers);
