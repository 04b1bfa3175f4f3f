/* LINK, as both programs take it. */
#pragma once

#include <stdbool.h>

enum link_kind {
    LINK_FILE,
    LINK_PIPE,  /* "-": one way. */
    LINK_STDIO, /* "stdio:": both ways, on standard input and output. */
    LINK_SERIAL,
    LINK_CONNECT,
    LINK_LISTEN,
};

struct link_address {
    enum link_kind kind;
    const char *text; /* As it was given; a file's path. */
    char name[256];   /* The device, or the host without brackets. */
    unsigned number;  /* The baud rate, or the port. */
};

/* Returns what is wrong with the text, or NULL. */
const char *link_address_parse(struct link_address *address, const char *text);
