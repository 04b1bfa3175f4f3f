/* Answers a console's login prompt. The password is typed only at a prompt for one, and a wrong
 * one isn't tried again, since that might lock the account. */
#pragma once

#include "host/link/launch/wire.h"

struct login {
    const char *user; /* NULL without --login. */
    char *password;   /* NULL until it is known. */
    bool typed_password;
    bool is_logged_in; /* By us. */
};

/* Moves $PHOST_PASSWORD out of the environment, so that no program that we start gets it. */
void login_init(struct login *login, const char *user);
void login_deinit(struct login *login);

/* `reply` is what the console last said, with its prompt. Without $PHOST_PASSWORD, this asks on the
 * terminal when the board does. */
bool login_enter(struct login *login, struct wire *wire, struct buffer *reply, struct error *error);
