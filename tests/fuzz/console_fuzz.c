/* What a console's server sends: Telnet, and then the text in which we look for a prompt. */
#include <stdlib.h>

#include "host/link/launch/console_address.h"
#include "host/link/launch/prompt.h"
#include "host/link/launch/telnet.h"

/* Whole, or a byte at a time. */
static void receive(const uint8_t *data, size_t size, size_t step, struct buffer *text,
                    struct buffer *replies)
{
    struct telnet telnet;

    telnet_init(&telnet, true, 115200, replies);
    for (size_t at = 0; at < size; at += step) {
        uint8_t *piece = memcpy(buffer_extend(text, step), data + at, step);

        text->count -= step - telnet_receive(&telnet, piece, step, replies);
    }
}

static bool differ(struct buffer *one, struct buffer *other)
{
    return one->count != other->count || memcmp(buffer_text(one), buffer_text(other), one->count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer texts[2] = {0}, replies[2] = {0};
    struct console_address address;
    struct error error;

    receive(data, size, size, &texts[0], &replies[0]);
    receive(data, size, 1, &texts[1], &replies[1]);
    if (differ(&texts[0], &texts[1]) || differ(&replies[0], &replies[1]))
        abort();
    prompt_at_end(&texts[0]);
    console_address_parse(&address, prompt_last_line(&texts[0]), &error);
    for (int i = 0; i < 2; i++) {
        vec_deinit(&texts[i]);
        vec_deinit(&replies[i]);
    }
    return 0;
}
