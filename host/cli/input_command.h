/* The course of a command that reads one input: options, a check, the input, and the work. */
#pragma once

#include "host/cli/command.h"
#include "host/cli/input_options.h"

struct input_command {
    const struct command *command;
    const struct option_spec *specs;
    void *request;               /* The values of `specs`, which both functions get. */
    struct input_options *input; /* Set to the defaults, then by the shared options. */
    bool takes_filters;
    struct option_group more; /* Listed last. May be zero. */
    /* Before the input is opened. A failure is a usage error. May be NULL. */
    bool (*check)(void *request, struct error *error);
    bool (*work)(const void *request, struct input *input, struct error *error);
    const char **operand; /* Gets the first operand, or NULL. May itself be NULL. */
};

/* Returns the status to exit with. */
int input_command_run(const struct input_command *run, char **argv);
