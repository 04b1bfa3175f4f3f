#include "target/link/requests.h"

#include "shared/link/channel.h"
#include "shared/sparse.h"
#include "target/link/encoder.h"
#include "target/link/fetch.h"

static void take_rules(const struct request_piece *piece)
{
    frame_rules_take(&encoder.code.rules, cursor_over(piece->bytes, piece->size, false));
    encoder.hurried_since = clock_ms();
}

/* By type. A handler runs while acknowledgements are being read, so it must send nothing. The bytes
 * are untrusted, and are followed by a NUL. */
static void (*const handlers[])(uint32_t number, const uint8_t *bytes, size_t size) = {
    [REQUEST_FILE] = fetch_take_request,
};

static SPARSE struct {
    uint32_t number, size;
    uint8_t bytes[REQUEST_MAX + 1];
} request;

void requests_take_piece(const struct request_piece *piece)
{
    if (piece->size && piece->type == REQUEST_RULES) {
        take_rules(piece);
        return;
    }
    if (!piece->size || piece->number < request.number)
        return;
    if (piece->number > request.number) {
        request.number = piece->number;
        request.size = 0;
    }
    /* A piece counts only if it follows the last one. */
    if (piece->offset != request.size || piece->total > REQUEST_MAX ||
        request.size + piece->size > piece->total)
        return;
    memcpy(request.bytes + request.size, piece->bytes, piece->size);
    request.size += piece->size;
    request.bytes[request.size] = '\0';
    if (request.size == piece->total && piece->type < sizeof handlers / sizeof *handlers &&
        handlers[piece->type])
        handlers[piece->type](request.number, request.bytes, request.size);
}
