/* What each of phost's commands lacks of perf's. */
#pragma once

#include "shared/left_out.h"

/* NULL unless a command line failed on an option of perf's command of that name. */
const char *left_out_option_advice(const char *command, const struct option_result *failed);
/* NULL unless it is a command of perf's. */
const char *left_out_command_advice(const char *command);
