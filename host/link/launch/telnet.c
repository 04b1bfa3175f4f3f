#include "host/link/launch/telnet.h"

#include <arpa/telnet.h>

#include "shared/bytes.h"

enum {
    TELOPT_COM_PORT = 44,
    SET_BAUDRATE = 1,
    SET_DATASIZE = 2,
    SET_PARITY = 3,
    SET_STOPSIZE = 4,
    SET_CONTROL = 5,
    SERVER_REPLY = 100, /* Added to the number of the request. */
    PARITY_NONE = 1,
    ONE_STOP_BIT = 1,
    NO_FLOW_CONTROL = 1,
};

enum state {
    IN_DATA,
    AFTER_CR,
    AFTER_IAC,
    AFTER_VERB,
    IN_SUBNEGOTIATION,
    AFTER_SUBNEGOTIATION_IAC
};

static void add_command(struct buffer *out, uint8_t verb, uint8_t option)
{
    buffer_add(out, (uint8_t[]){IAC, verb, option}, 3);
}

static void add_byte(struct buffer *out, uint8_t byte)
{
    buffer_add(out, (uint8_t[]){byte, IAC}, byte == IAC ? 2 : 1);
}

static void add_port_request(struct buffer *out, uint8_t request, uint32_t value, unsigned size)
{
    add_command(out, SB, TELOPT_COM_PORT);
    add_byte(out, request);
    while (size--)
        add_byte(out, (uint8_t)(value >> 8 * size));
    buffer_add(out, (uint8_t[]){IAC, SE}, 2);
}

/* The rate goes last, so that its reply shows that all is set. A rate of 0 only asks for it. */
static void set_up_port(const struct telnet *telnet, struct buffer *out)
{
    add_port_request(out, SET_DATASIZE, 8, 1);
    add_port_request(out, SET_PARITY, PARITY_NONE, 1);
    add_port_request(out, SET_STOPSIZE, ONE_STOP_BIT, 1);
    add_port_request(out, SET_CONTROL, NO_FLOW_CONTROL, 1);
    add_port_request(out, SET_BAUDRATE, telnet->wanted_baud, 4);
}

static void ask(struct telnet *telnet, uint8_t verb, uint8_t option, struct buffer *out)
{
    (verb == WILL ? telnet->ours : telnet->theirs)[option] = TELNET_ASKED;
    add_command(out, verb, option);
}

void telnet_init(struct telnet *telnet, bool wants_port, unsigned baud, struct buffer *to_server)
{
    *telnet = (struct telnet){.wants_port = wants_port, .wanted_baud = baud};
    ask(telnet, WILL, TELOPT_BINARY, to_server);
    ask(telnet, DO, TELOPT_BINARY, to_server);
    ask(telnet, DO, TELOPT_SGA, to_server);
    if (wants_port)
        ask(telnet, WILL, TELOPT_COM_PORT, to_server);
}

void telnet_send(const struct telnet *telnet, const uint8_t *bytes, size_t size,
                 struct buffer *to_server)
{
    for (size_t i = 0; i < size; i++) {
        add_byte(to_server, bytes[i]);
        if (bytes[i] == '\r' && telnet->ours[TELOPT_BINARY] != TELNET_ON)
            add_byte(to_server, '\0');
    }
}

static bool is_welcome(const struct telnet *telnet, bool is_ours, uint8_t option)
{
    return option == TELOPT_BINARY || option == TELOPT_SGA || (option == TELOPT_ECHO && !is_ours) ||
           (option == TELOPT_COM_PORT && telnet->wants_port);
}

/* Only a request for a change is answered, or the two ends would answer each other for ever. */
static void negotiate(struct telnet *telnet, uint8_t verb, uint8_t option, struct buffer *out)
{
    bool is_ours = verb == DO || verb == DONT, is_offer = verb == DO || verb == WILL;
    bool agreed = is_offer && is_welcome(telnet, is_ours, option);
    uint8_t *state = &(is_ours ? telnet->ours : telnet->theirs)[option];

    if (*state == (is_offer ? TELNET_OFF : TELNET_ON))
        add_command(out, is_ours ? (agreed ? WILL : WONT) : (agreed ? DO : DONT), option);
    if (agreed && is_ours && option == TELOPT_COM_PORT && *state != TELNET_ON)
        set_up_port(telnet, out);
    *state = agreed ? TELNET_ON : TELNET_OFF;
}

static void end_subnegotiation(struct telnet *telnet)
{
    const uint8_t *bytes = telnet->subnegotiation;

    if (telnet->subnegotiation_size == 6 && bytes[0] == TELOPT_COM_PORT &&
        bytes[1] == SERVER_REPLY + SET_BAUDRATE)
        telnet->baud = bytes_u32(bytes + 2, true);
}

/* A server that doesn't escape its data may begin one by accident, so each has an end. */
static enum state extend_subnegotiation(struct telnet *telnet, uint8_t byte)
{
    telnet->subnegotiation[telnet->subnegotiation_size++] = byte;
    return telnet->subnegotiation_size < TELNET_SUBNEGOTIATION_MAX ? IN_SUBNEGOTIATION : IN_DATA;
}

/* True if the byte is data. */
static bool take_byte(struct telnet *telnet, uint8_t byte, struct buffer *to_server)
{
    enum state state = telnet->state;

    telnet->state = IN_DATA;
    switch (state) {
    case IN_DATA:
    case AFTER_CR:
        if (byte == IAC)
            telnet->state = AFTER_IAC;
        else if (byte == '\r' && telnet->theirs[TELOPT_BINARY] != TELNET_ON)
            telnet->state = AFTER_CR;
        return byte != IAC && (byte || state != AFTER_CR);
    case AFTER_IAC:
        telnet->verb = byte;
        telnet->subnegotiation_size = 0;
        if (byte == SB)
            telnet->state = IN_SUBNEGOTIATION;
        else if (byte >= WILL && byte <= DONT)
            telnet->state = AFTER_VERB;
        return byte == IAC || byte < SE;
    case AFTER_VERB:
        negotiate(telnet, telnet->verb, byte, to_server);
        break;
    case IN_SUBNEGOTIATION:
        telnet->state =
            byte == IAC ? AFTER_SUBNEGOTIATION_IAC : extend_subnegotiation(telnet, byte);
        break;
    case AFTER_SUBNEGOTIATION_IAC:
        if (byte == IAC)
            telnet->state = extend_subnegotiation(telnet, byte);
        else if (byte == SE)
            end_subnegotiation(telnet);
        break;
    }
    return false;
}

size_t telnet_receive(struct telnet *telnet, uint8_t *bytes, size_t size, struct buffer *to_server)
{
    size_t kept = 0;

    for (size_t i = 0; i < size; i++)
        if (take_byte(telnet, bytes[i], to_server))
            bytes[kept++] = bytes[i];
    return kept;
}

bool telnet_lacks_port(const struct telnet *telnet)
{
    return telnet->ours[TELOPT_COM_PORT] == TELNET_OFF;
}
