#include "host/annotation/listing.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>

#include "host/base/text.h"

#define HEX_DIGITS "0123456789abcdef"

enum { FLOW_PATTERNS = 3, TAB_WIDTH = 8 };

struct listing_parser {
    struct annotation *annotation;
    const struct listing_options *options;
    regex_t flows[FLOW_PATTERNS];
    size_t flow_count;
    bool llvm; /* LLVM's objdump writes addresses with 0x; old versions write offsets instead. */
    const char *file; /* From the last line that `objdump -l` added. */
    unsigned line;
    struct buffer scratch;
};

char *listing_clean(struct arena *arena, const char *text, size_t size)
{
    struct buffer out = {0};

    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    for (size_t i = 0; i < size; i++) {
        if (text[i] != '\t') {
            vec_push(&out, text[i] ? text[i] : '?');
            continue;
        }
        do
            vec_push(&out, ' ');
        while (out.count % TAB_WIDTH);
    }

    char *clean = text_clean(arena_strdup(arena, buffer_text(&out)));

    vec_deinit(&out);
    return clean;
}

static enum annotation_flow classify(const struct listing_parser *parser, const char *text)
{
    char head[96]; /* Enough for any list of registers, and it bounds the matching. */

    snprintf(head, sizeof head, "%s", text);
    for (size_t i = parser->flow_count; i > 0; i--)
        if (regexec(&parser->flows[i - 1], head, 0, NULL, 0) == 0)
            return (enum annotation_flow)i;
    return FLOW_ON;
}

/* The operand that ends at `end`, if it is an address. */
static bool address_before(const char *text, const char *end, bool needs_0x, uint64_t *address)
{
    const char *first = end;

    while (first > text && strchr(HEX_DIGITS, first[-1]))
        first--;

    bool has_0x = first - text >= 2 && strncmp(first - 2, "0x", 2) == 0;
    const char *operand = has_0x ? first - 2 : first;

    if (first == end || (needs_0x && !has_0x) || operand == text || !strchr(" ,(", operand[-1]))
        return false;
    *address = strtoull(first, NULL, 16);
    return true;
}

/* A label in the function itself tells the address, however the operand is written. */
static bool address_in_label(const struct listing_options *options, const char *label,
                             uint64_t *address)
{
    size_t length = strlen(options->name);

    if (strncmp(label, options->name, length) != 0 ||
        (label[length] && strncmp(label + length, "+0x", 3) != 0))
        return false;
    *address = options->start + strtoull(label + length, NULL, 16);
    return true;
}

/* Handles the "6aa <main+0xe>" in an instruction. Returns whether it names an address. */
static bool read_label(struct listing_parser *parser, struct annotation_line *line,
                       uint64_t *address)
{
    const struct listing_options *options = parser->options;
    struct arena *arena = &parser->annotation->arena;
    const char *open = strstr(line->text, " <");
    const char *close = open ? strrchr(open, '>') : NULL;

    if (!close)
        return address_before(line->text, strchr(line->text, '\0'), true, address);

    const char *label = arena_copy(arena, open + 2, (size_t)(close - open - 2));
    struct buffer *name = &parser->scratch;

    if (!address_before(line->text, open, parser->llvm, address))
        return address_in_label(options, label, address);
    name->count = 0;
    if (options->rename && options->rename(options->context, *address, label, name))
        line->text = arena_printf(arena, "%.*s%s%s%s%s", (int)(open - line->text), line->text,
                                  name->count ? " <" : "", buffer_text(name),
                                  name->count ? ">" : "", close + 1);
    return true;
}

/* The length of the instruction's bytes at `text`, which a tab or the line's end follows. */
static size_t raw_length(const char *text)
{
    size_t length = strspn(text, HEX_DIGITS " ");

    return (text[length] == '\t' || !text[length]) && strspn(text, HEX_DIGITS) % 2 == 0 ? length
                                                                                        : 0;
}

static void add_instruction(struct listing_parser *parser, uint64_t address, const char *rest)
{
    struct annotation *annotation = parser->annotation;
    struct annotation_line *last = annotation->lines.count ? vec_last(&annotation->lines) : NULL;
    struct annotation_line line = {
        .address = address, .file = parser->file, .line = parser->line, .jump_target = -1};

    if (address < parser->options->start || address >= parser->options->stop ||
        (last && address <= last->address))
        return;
    rest += strspn(rest, " \t");

    size_t raw = raw_length(rest);

    line.raw = listing_clean(&annotation->arena, rest, raw);
    rest += raw + strspn(rest + raw, " \t");
    if (!*rest) {
        /* GNU objdump wraps the bytes of a long x86 instruction, which has 15 at most. */
        if (last && address - last->address < 15)
            last->raw = arena_printf(&annotation->arena, "%s %s", last->raw, line.raw);
        return;
    }
    line.text = listing_clean(&annotation->arena, rest, strlen(rest));
    line.flow = classify(parser, line.text);
    line.has_target = read_label(parser, &line, &line.target) &&
                      (line.flow == FLOW_JUMP || line.flow == FLOW_CALL);
    vec_push(&annotation->lines, line);
}

/* "/src/main.c:15", to which GNU may add " (discriminator 3)", and before which LLVM puts "; ". */
static void read_position(struct listing_parser *parser, char *text)
{
    char *note = strstr(text, " (discriminator ");

    if (note)
        *note = '\0';

    char *colon = strrchr(text, ':');

    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return;
    *colon = '\0';
    text += strncmp(text, "; ", 2) == 0 ? 2 : 0;
    parser->file = arena_intern(&parser->annotation->arena, text_clean(text));
    parser->line = (unsigned)strtoul(colon + 1, NULL, 10);
}

static void read_line(struct listing_parser *parser, char *text)
{
    char *digits = text + strspn(text, " ");
    char *colon = digits + strspn(digits, HEX_DIGITS);

    if (colon > digits && *colon == ':' && isblank((unsigned char)colon[1]) &&
        !strstr(colon, " file format "))
        add_instruction(parser, strtoull(digits, NULL, 16), colon + 1);
    else
        read_position(parser, text);
}

bool listing_is_llvms(const char *text, size_t size)
{
    static const char heading[] = ":\tfile format ";

    return size && memmem(text, size, heading, strlen(heading));
}

void listing_parse(struct annotation *annotation, const char *text, size_t size,
                   const struct listing_options *options)
{
    struct listing_parser parser = {
        .annotation = annotation, .options = options, .llvm = listing_is_llvms(text, size)};
    const struct cpu_objdump *objdump = &options->cpu->objdump;
    /* In the order of enum annotation_flow. The last one that matches holds. */
    const char *const patterns[FLOW_PATTERNS] = {objdump->jumps, objdump->calls, objdump->returns};
    struct buffer line = {0};

    while (parser.flow_count < FLOW_PATTERNS && patterns[parser.flow_count] &&
           regcomp(&parser.flows[parser.flow_count], patterns[parser.flow_count],
                   REG_EXTENDED | REG_NOSUB) == 0)
        parser.flow_count++;
    for (size_t at = 0, length; at < size; at += length + 1) {
        const char *newline = memchr(text + at, '\n', size - at);

        length = newline ? (size_t)(newline - text) - at : size - at;
        line.count = 0;
        buffer_add(&line, text + at, length - (length && text[at + length - 1] == '\r'));
        read_line(&parser, buffer_text(&line));
    }
    for (size_t i = 0; i < parser.flow_count; i++)
        regfree(&parser.flows[i]);
    vec_deinit(&parser.scratch);
    vec_deinit(&line);
}
