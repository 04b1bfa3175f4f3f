#include "shared/stream/control.h"

/* A late acknowledgement is typed into the board's shell. A request's bytes are XORed with this, so
 * that neither a path nor a rule is text there. */
enum { REQUEST_MASK = 0x80 };

uint8_t *link_probe_put(uint8_t *at, const struct link_probe *probe)
{
    *at++ = probe->version;
    at = varint_put(at, probe->serial);
    return varint_put(at, probe->oldest);
}

struct link_probe link_probe_take(struct cursor *in)
{
    struct link_probe probe = {.version = cursor_u8(in)};

    probe.serial = (uint32_t)cursor_uleb(in);
    probe.oldest = (uint32_t)cursor_uleb(in);
    return probe;
}

uint8_t *acknowledgement_put(uint8_t *at, const struct acknowledgement *ack)
{
    const struct request_piece *piece = &ack->request;

    *at++ = ack->flags;
    at = varint_put(at, ack->probe_serial);
    at = varint_put(at, piece->size);
    if (!piece->size)
        return at;
    *at++ = piece->type;
    at = varint_put(at, piece->number);
    at = varint_put(at, piece->total);
    at = varint_put(at, piece->offset);
    for (uint32_t i = 0; i < piece->size; i++)
        *at++ = piece->bytes[i] ^ REQUEST_MASK;
    return at;
}

void acknowledgement_take(struct cursor *in, struct acknowledgement *ack)
{
    struct request_piece *piece = &ack->request;

    ack->flags = cursor_u8(in);
    ack->probe_serial = (uint32_t)cursor_uleb(in);
    piece->size = (uint32_t)cursor_uleb(in);
    if (!piece->size)
        return;
    piece->type = cursor_u8(in);
    piece->number = (uint32_t)cursor_uleb(in);
    piece->total = (uint32_t)cursor_uleb(in);
    piece->offset = (uint32_t)cursor_uleb(in);
    if (piece->size > REQUEST_PIECE_MAX)
        cursor_fail(in);
    for (uint32_t i = 0; i < piece->size && !in->failed; i++)
        piece->bytes[i] = cursor_u8(in) ^ REQUEST_MASK;
    if (in->failed)
        piece->size = 0;
}
