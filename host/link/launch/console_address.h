/* The value of --console. */
#pragma once

#include "host/base/error.h"

enum console_kind { CONSOLE_DEVICE, CONSOLE_TCP, CONSOLE_TELNET, CONSOLE_RFC2217, CONSOLE_EXEC };

struct console_address {
    enum console_kind kind;
    const char *text;    /* As it was given. */
    const char *command; /* For /bin/sh; within the text. */
    char name[256];      /* The device, or the host without brackets. */
    unsigned port;
    unsigned baud; /* 0 where the rate is left to the other end. */
};

bool console_address_parse(struct console_address *address, const char *text, struct error *error);
