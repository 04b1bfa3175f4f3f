#include "target/commands/command_table.h"

#include "target/commands/command.h"

const struct command command_table[] = {
    {"record", record_main, "sample a command, tasks or the system, and send that to phost"},
    {"stat", stat_main, "count events"},
    {"list", list_main, "show the events that this board has"},
    {"doctor", doctor_main, "say what this board can do, and what to change"},
    {0},
};
