/* -D and --control, which turn events off and on while a session runs. */
#pragma once

#include <poll.h>

#include "shared/record_options.h"

/* Turns the events of that name on or off, or all of them for "". False if none has the name. */
typedef bool control_switch(const char *event, bool on);

/* Says why if it fails. */
bool control_open(const struct record_options *options);
/* The time of -D begins. */
void control_start(const struct record_settings *settings);
void control_stop(void);
/* It has no descriptor before the start and after the stop. */
struct pollfd control_poll(void);
/* When control_service() is next due, by kernel.now(); UINT64_MAX for never. */
uint64_t control_next_time(void);
/* Does what is due, and what has been asked for. */
void control_service(control_switch *turn);
