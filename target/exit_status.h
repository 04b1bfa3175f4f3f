/* The agent's own exit statuses. Otherwise it exits with that of the command that it ran. */
#pragma once

enum { EXIT_FAILED = 1, EXIT_USAGE = 2 };
