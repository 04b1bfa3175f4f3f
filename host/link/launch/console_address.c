#include "host/link/launch/console_address.h"

#include <stdio.h>
#include <string.h>

#include "host/base/memory.h"
#include "shared/link/serial_rate.h"
#include "shared/options.h"

enum { USUAL_BAUD = 115200, TELNET_PORT = 23, PORT_MAX = 65535 };

static const struct {
    const char *prefix, *form;
} kinds[] = {
    [CONSOLE_DEVICE] = {"", "DEVICE[,BAUD]"},
    [CONSOLE_TCP] = {"tcp:", "tcp:HOST:PORT"},
    [CONSOLE_TELNET] = {"telnet:", "telnet:HOST[:PORT]"},
    [CONSOLE_RFC2217] = {"rfc2217:", "rfc2217:HOST:PORT[,BAUD]"},
    [CONSOLE_EXEC] = {"exec:", "exec:COMMAND"},
};

/* Each of these moves `*at` past what it has read. */
static bool read_name(struct console_address *address, const char **at, const char *ends)
{
    size_t length = strcspn(*at, ends);

    snprintf(address->name, sizeof address->name, "%.*s", (int)length, *at);
    *at += length;
    return length && length < sizeof address->name;
}

static bool read_host(struct console_address *address, const char **at)
{
    /* pyserial and labgrid write rfc2217://HOST:PORT. */
    if (strncmp(*at, "//", 2) == 0)
        *at += 2;
    if (**at != '[')
        return read_name(address, at, ":,");
    ++*at;
    return read_name(address, at, "]") && *(*at)++ == ']';
}

/* True also if there is no `lead`, and so no number. */
static bool read_number(const char **at, char lead, unsigned most, unsigned *value)
{
    uint64_t number;

    if (**at != lead)
        return true;
    *at = options_number(*at + 1, &number);
    *value = (unsigned)number;
    return *at && number && number <= most;
}

bool console_address_parse(struct console_address *address, const char *text, struct error *error)
{
    enum console_kind kind = CONSOLE_DEVICE;

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strncmp(text, kinds[i].prefix, strlen(kinds[i].prefix)) == 0)
            kind = (enum console_kind)i;

    const char *at = text + strlen(kinds[kind].prefix);
    bool ok;

    *address = (struct console_address){.kind = kind,
                                        .text = text,
                                        .command = at,
                                        .port = kind == CONSOLE_TELNET ? TELNET_PORT : 0,
                                        .baud = kind == CONSOLE_DEVICE ? USUAL_BAUD : 0};
    if (kind == CONSOLE_EXEC)
        return at[strspn(at, " \t")] || error_set(error, "--console exec: needs a command");
    ok = kind == CONSOLE_DEVICE ? read_name(address, &at, ",") : read_host(address, &at);
    if (ok && kind != CONSOLE_DEVICE && !read_number(&at, ':', PORT_MAX, &address->port))
        return error_set(error, "--console %s: the port must be a number from 1 to 65535", text);
    if (ok && (kind == CONSOLE_DEVICE || kind == CONSOLE_RFC2217) &&
        !read_number(&at, ',', SERIAL_RATE_MAX, &address->baud))
        return error_set(error, "--console %s: the baud rate must be a number, such as 115200",
                         text);
    if (!ok || *at || (kind != CONSOLE_DEVICE && !address->port))
        return error_set(error, "--console %s: write it as %s", text, kinds[kind].form);
    return true;
}
