/* The commands that this agent was built with. */
#pragma once

struct command {
    const char *name;
    int (*run)(char **arguments);
    const char *help;
};

/* It ends with a zeroed row. */
extern const struct command command_table[];
