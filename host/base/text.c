#include "host/base/text.h"

/* The length of the well-formed UTF-8 sequence at `at`, or 0. */
static size_t decode_utf8(const char *at, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = (uint8_t)*at;

    *code = lead;
    if (lead < 0x80)
        return 1;
    if (lead < 0xc0 || lead >= 0xf8)
        return 0;

    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;

    *code = lead & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3f);
    }
    if (*code < least[length] || *code >= 0x110000 || (*code >= 0xd800 && *code < 0xe000) ||
        (*code & 0xfffe) == 0xfffe)
        return 0;
    return length;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

char *text_clean(char *text)
{
    for (char *at = text; *at;) {
        uint32_t code;
        size_t length = decode_utf8(at, &code);

        if (length && !is_control(code))
            at += length;
        else
            *at++ = '?';
    }
    return text;
}

void text_add_json(struct buffer *out, const char *text)
{
    vec_push(out, '"');
    while (*text) {
        uint32_t code;
        size_t length = decode_utf8(text, &code);

        if (!length)
            vec_push(out, '?');
        else if (code == '"' || code == '\\')
            buffer_printf(out, "\\%c", *text);
        else if (code == '<' || is_control(code))
            buffer_printf(out, "\\u%04x", code);
        else
            buffer_add(out, text, length);
        text += length ? length : 1;
    }
    vec_push(out, '"');
}

void text_add_xml(struct buffer *out, const char *text)
{
    while (*text) {
        uint32_t code;
        size_t length = decode_utf8(text, &code);

        if (!length || is_control(code))
            vec_push(out, '?');
        else if (strchr("<>&\"'", *text))
            buffer_printf(out, "&#%u;", code);
        else
            buffer_add(out, text, length);
        text += length ? length : 1;
    }
}

void text_add_shell_word(struct buffer *out, const char *text)
{
    vec_push(out, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            buffer_add_text(out, "'\\''");
        else
            vec_push(out, *text);
    }
    vec_push(out, '\'');
}

void text_add_clean(struct buffer *out, const void *bytes, size_t size)
{
    size_t start = out->count;

    buffer_add(out, bytes, strnlen(bytes, size));
    text_clean(buffer_text(out) + start);
}

void text_add_hex(struct buffer *out, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer_printf(out, "%02x", bytes[i]);
}

void text_add_base64(struct buffer *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    for (size_t at = 0; at < size; at += 3) {
        size_t count = size - at < 3 ? size - at : 3;
        uint32_t bits = 0;

        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            vec_push(out, i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=');
    }
}
