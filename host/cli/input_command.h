/* The steps of every command that reads one input: parse the options, check them, open the input
 * and do the work. */
#pragma once

#include "host/cli/command.h"
#include "host/cli/input_options.h"

struct input_command {
    const struct subcommand *command;
    const struct option_spec *specs;
    void *args;                  /* The values of `specs`, which both functions get. */
    struct input_options *input; /* Set to the defaults, then by the shared options. */
    bool takes_filters;
    struct option_group more; /* Listed last. May be zero. */
    /* Before the input is opened. A failure is a usage error. May be NULL. */
    bool (*check)(void *args, struct error *error);
    bool (*work)(const void *args, struct input *input, struct error *error);
    const char **operand; /* Gets the first operand, or NULL. May itself be NULL. */
};

/* Returns the status to exit with. */
int input_command_run(const struct input_command *run, char **argv);
