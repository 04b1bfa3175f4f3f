/* Makes a console behind a server or a command look like a plain serial line: one descriptor that
 * carries the board's bytes, with no Telnet in them, and that outlasts a cut connection. What is
 * sent either way during a cut is lost, as with a pulled cable; the layers above send it again.
 *
 * A thread does the work, since the desk's end is read now by the loader and now by a receiver. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "host/link/launch/console_address.h"

struct bridge;

struct bridge_report {
    unsigned resumes;
    struct error cause;   /* Why the connection last ended, or couldn't be made. */
    char last_line[128];  /* Of the last connection; untrusted. */
    bool began_as_telnet; /* Where none was expected. */
};

/* Connects, and for RFC 2217 sets the port up. The address must outlive the bridge. */
struct bridge *bridge_create(const struct console_address *address, struct error *error);
/* The desk's end, which doesn't block. It gives end of file once the connection is lost for good.
 */
int bridge_fd(const struct bridge *bridge);
/* The port's rate, or 0 if the server doesn't tell. */
unsigned bridge_baud(const struct bridge *bridge);
/* From now on a connection that ends is made again, until it has been down for this long. */
void bridge_resume_within(struct bridge *bridge, uint64_t seconds);
/* While a recording runs, a new connection may lead to a new shell. Otherwise that is a failure. */
void bridge_expect_agent(struct bridge *bridge, bool is_expected);
/* True once for each such shell, whose greeting can then be read. Until then nothing passes. */
bool bridge_take_new_shell(struct bridge *bridge);
/* Set when the shell that was last taken has lost its connection too. */
const atomic_bool *bridge_cut_flag(const struct bridge *bridge);
void bridge_destroy(struct bridge *bridge, struct bridge_report *report);
