#include "shared/link/link_address.h"

#include <string.h>

#include "shared/link/serial_rate.h"
#include "shared/options.h"

static const char *after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static bool set_name(struct link_address *address, const char *start, const char *end)
{
    if (end - start > 2 && *start == '[' && end[-1] == ']') {
        start++;
        end--;
    }
    if (start == end || (size_t)(end - start) >= sizeof address->name)
        return false;
    *(char *)mempcpy(address->name, start, (size_t)(end - start)) = '\0';
    return true;
}

static bool set_number(struct link_address *address, const char *text, unsigned most)
{
    uint64_t number;

    text = options_number(text, &number);
    address->number = (unsigned)number;
    return text && !*text && number && number <= most;
}

static const char *parse_serial(struct link_address *address, const char *rest)
{
    const char *comma = strchrnul(rest, ',');

    address->kind = LINK_SERIAL;
    address->number = 115200;
    if (!set_name(address, rest, comma))
        return "write it as serial:DEVICE[,BAUD]";
    if (*comma && !set_number(address, comma + 1, SERIAL_RATE_MAX))
        return "the baud rate must be a number, such as 115200";
    return NULL;
}

static const char *parse_tcp(struct link_address *address, const char *rest, enum link_kind kind)
{
    const char *colon = strrchr(rest, ':');

    address->kind = kind;
    if (kind == LINK_LISTEN && !colon)
        strcpy(address->name, "127.0.0.1");
    else if (!colon || !set_name(address, rest, colon))
        return "write it as tcp:HOST:PORT or listen:[ADDRESS:]PORT";
    return set_number(address, colon ? colon + 1 : rest, 65535)
               ? NULL
               : "the port must be a number from 1 to 65535";
}

const char *link_address_parse(struct link_address *address, const char *text)
{
    const char *serial = after(text, "serial:");
    const char *connect = after(text, "tcp:");
    const char *listen = after(text, "listen:");

    *address = (struct link_address){.text = text};
    if (serial)
        return parse_serial(address, serial);
    if (connect || listen)
        return parse_tcp(address, connect ? connect : listen, connect ? LINK_CONNECT : LINK_LISTEN);
    if (strcmp(text, "-") == 0)
        address->kind = LINK_PIPE;
    else if (strcmp(text, "stdio:") == 0)
        address->kind = LINK_STDIO;
    return *text ? NULL : "the link is empty";
}
