#include "shared/deflate.h"

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

enum {
    MATCH_MIN = 3,
    MATCH_MAX = 258,
    LOOKAHEAD_MAX = DEFLATE_WINDOW, /* The half of the ring that isn't the window. */
    /* The effort: how many places are tried, what ends the search, and below what length the next
     * byte is searched too. */
    MATCH_TRIES = 8,
    MATCH_LONG_ENOUGH = 16,
    MATCH_LAZY_BELOW = 4,
};

/* The rest is RFC 1951's. A block's three bits say that it isn't the last, and its type. */
enum { BLOCK_STORED = 0, BLOCK_FIXED = 1 << 1, BLOCK_DYNAMIC = 2 << 1, BLOCK_TYPE_BITS = 3 };
enum { STORED_HEADER_BYTES = 5 };
enum { END_OF_BLOCK = 256, FIRST_LENGTH = 257, LONGEST_LENGTH = 285, FIXED_END_BITS = 7 };
/* The symbols that a dynamic block may have. */
enum { LITERALS_USED = 286, DISTANCES_USED = 30 };
/* Its header codes the lengths of their codes. Those from 16 on repeat one, or stand for zeros. */
enum { REPEAT_LAST = 16, FEW_ZEROS, MANY_ZEROS, LENGTH_SYMBOLS, LENGTH_CODE_MAX = 7 };

static const uint8_t length_symbol_order[LENGTH_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                            11, 4,  12, 3, 13, 2, 14, 1, 15};

/* A symbol, and the plain bits that follow its code. */
struct deflate_code {
    uint16_t symbol, extra;
    uint8_t extra_bits;
};

struct dynamic_header {
    unsigned literals, distances, length_symbols, code_count;
    struct huffman_symbol symbols[LENGTH_SYMBOLS];
    struct deflate_code codes[LITERALS_USED + DISTANCES_USED];
};

static inline __attribute__((always_inline)) uint8_t byte_at(const uint8_t *ring, uint32_t position)
{
    return ring[position % (DEFLATE_WINDOW + LOOKAHEAD_MAX)];
}

static void write_output(struct deflater *deflater)
{
    deflater->write(deflater->context, deflater->output, deflater->output_size);
    deflater->output_size = 0;
}

static void put_bits(struct deflater *deflater, unsigned bits, unsigned count)
{
    bits = deflater->bits | bits << deflater->bit_count;
    for (count += deflater->bit_count; count >= 8; count -= 8, bits >>= 8) {
        if (deflater->output_size == sizeof deflater->output)
            write_output(deflater);
        deflater->output[deflater->output_size++] = (uint8_t)bits;
    }
    deflater->bits = bits;
    deflater->bit_count = count;
}

static void put_code(struct deflater *deflater, const struct huffman_symbol *symbols,
                     const struct deflate_code *code)
{
    put_bits(deflater, symbols[code->symbol].code, symbols[code->symbol].length);
    if (code->extra_bits)
        put_bits(deflater, code->extra, code->extra_bits);
}

/* Lengths and distances are coded like floating-point numbers: the symbol holds the exponent and
 * the `kept_bits` after the highest, and the rest are extra. */
static void code_range(struct deflate_code *code, unsigned first_symbol, unsigned value,
                       unsigned kept_bits)
{
    unsigned dropped = 31 - (unsigned)__builtin_clz(value >> kept_bits | 1);

    code->symbol = (uint16_t)(first_symbol + (dropped << kept_bits) + (value >> dropped));
    code->extra = (uint16_t)(value & ((1U << dropped) - 1));
    code->extra_bits = (uint8_t)dropped;
}

/* Gives the codes of its length and of its distance. */
static void code_match(struct deflate_token match, struct deflate_code codes[static 2])
{
    if (match.value < MATCH_MAX)
        code_range(codes, FIRST_LENGTH, match.value - MATCH_MIN, 2);
    else
        codes[0] = (struct deflate_code){LONGEST_LENGTH, 0, 0};
    code_range(codes + 1, DEFLATE_LITERALS, match.distance - 1U, 1);
}

static uint8_t fixed_length(unsigned symbol)
{
    if (symbol >= DEFLATE_LITERALS)
        return 5;
    if (symbol < 144 || symbol >= 280)
        return 8;
    return symbol < END_OF_BLOCK ? 9 : 7;
}

/* Adds the codes for one alphabet's lengths, up to its last that isn't 0. Returns how many that is.
 */
static unsigned code_lengths(struct dynamic_header *header, const struct huffman_symbol *symbols,
                             unsigned count)
{
    while (!symbols[count - 1].length)
        count--;
    for (unsigned at = 0, run; at < count; at += run) {
        struct deflate_code *code = &header->codes[header->code_count++];
        unsigned length = symbols[at].length, longest = length ? 6 : 138;

        for (run = 1; run < longest && at + run < count && symbols[at + run].length == length;)
            run++;
        if (!length && run >= 11) {
            *code = (struct deflate_code){MANY_ZEROS, run - 11, 7};
        } else if (!length && run >= 3) {
            *code = (struct deflate_code){FEW_ZEROS, run - 3, 3};
        } else if (run >= 3 && at && symbols[at - 1].length == length) {
            *code = (struct deflate_code){REPEAT_LAST, run - 3, 2};
        } else {
            *code = (struct deflate_code){length, 0, 0};
            run = 1;
        }
        header->symbols[code->symbol].uses++;
    }
    return count;
}

/* Gives the block's symbols the lengths that suit it. Returns the size of the header, in bits. */
static unsigned plan_header(struct dynamic_header *header, struct huffman_symbol *symbols)
{
    unsigned bits = 5 + 5 + 4;

    huffman_choose_lengths(symbols, LITERALS_USED, HUFFMAN_LENGTH_MAX);
    huffman_choose_lengths(symbols + DEFLATE_LITERALS, DISTANCES_USED, HUFFMAN_LENGTH_MAX);
    header->literals = code_lengths(header, symbols, LITERALS_USED);
    header->distances = code_lengths(header, symbols + DEFLATE_LITERALS, DISTANCES_USED);
    huffman_choose_lengths(header->symbols, LENGTH_SYMBOLS, LENGTH_CODE_MAX);
    header->length_symbols = LENGTH_SYMBOLS;
    while (!header->symbols[length_symbol_order[header->length_symbols - 1]].length)
        header->length_symbols--;
    for (unsigned i = 0; i < header->code_count; i++)
        bits += header->symbols[header->codes[i].symbol].length + header->codes[i].extra_bits;
    return bits + 3 * header->length_symbols;
}

static void put_header(struct deflater *deflater, struct dynamic_header *header)
{
    put_bits(deflater, BLOCK_DYNAMIC, BLOCK_TYPE_BITS);
    put_bits(deflater, header->literals - FIRST_LENGTH, 5);
    put_bits(deflater, header->distances - 1, 5);
    put_bits(deflater, header->length_symbols - 4, 4);
    for (unsigned i = 0; i < header->length_symbols; i++)
        put_bits(deflater, header->symbols[length_symbol_order[i]].length, 3);
    huffman_assign_codes(header->symbols, LENGTH_SYMBOLS);
    for (unsigned i = 0; i < header->code_count; i++)
        put_code(deflater, header->symbols, &header->codes[i]);
}

static void put_tokens(struct deflater *deflater)
{
    struct huffman_symbol *symbols = deflater->symbols;

    huffman_assign_codes(symbols, DEFLATE_LITERALS);
    huffman_assign_codes(symbols + DEFLATE_LITERALS, DEFLATE_DISTANCES);
    for (unsigned i = 0; i < deflater->token_count; i++) {
        struct deflate_token token = deflater->tokens[i];
        struct deflate_code codes[2];

        if (!token.distance) {
            put_bits(deflater, symbols[token.value].code, symbols[token.value].length);
            continue;
        }
        code_match(token, codes);
        put_code(deflater, symbols, codes);
        put_code(deflater, symbols, codes + 1);
    }
}

static void put_stored(struct deflater *deflater, unsigned size)
{
    put_bits(deflater, BLOCK_STORED, BLOCK_TYPE_BITS);
    put_bits(deflater, 0, -deflater->bit_count % 8);
    put_bits(deflater, size, 16);
    put_bits(deflater, (uint16_t)~size, 16);
    for (unsigned i = 0; i < size; i++)
        put_bits(deflater, byte_at(deflater->input, deflater->block_start + i), 8);
}

static void add_token(struct deflater *deflater, struct deflate_token token)
{
    struct deflate_code codes[2];

    deflater->tokens[deflater->token_count++] = token;
    if (!token.distance) {
        deflater->symbols[token.value].uses++;
        return;
    }
    code_match(token, codes);
    deflater->symbols[codes[0].symbol].uses++;
    deflater->symbols[codes[1].symbol].uses++;
    deflater->extra_bits += codes[0].extra_bits + codes[1].extra_bits;
}

static void forget_block(struct deflater *deflater)
{
    deflater->block_start = deflater->coded;
    deflater->token_count = deflater->extra_bits = 0;
    memset(deflater->symbols, 0, sizeof deflater->symbols);
}

/* Takes the type of block that is shortest. */
static void put_block(struct deflater *deflater)
{
    struct huffman_symbol *symbols = deflater->symbols;
    struct dynamic_header header = {0};
    unsigned size = deflater->coded - deflater->block_start;
    bool can_store = deflater->end - deflater->block_start <= sizeof deflater->input;

    add_token(deflater, (struct deflate_token){0, END_OF_BLOCK});

    unsigned dynamic_bits = plan_header(&header, symbols), fixed_bits = 0;

    for (unsigned i = 0; i < DEFLATE_SYMBOLS; i++) {
        dynamic_bits += symbols[i].uses * symbols[i].length;
        fixed_bits += symbols[i].uses * fixed_length(i);
    }
    if (can_store &&
        8 * (STORED_HEADER_BYTES + size) < MIN(dynamic_bits, fixed_bits) + deflater->extra_bits) {
        put_stored(deflater, size);
    } else if (dynamic_bits < fixed_bits) {
        put_header(deflater, &header);
        put_tokens(deflater);
    } else {
        for (unsigned i = 0; i < DEFLATE_SYMBOLS; i++)
            symbols[i].length = fixed_length(i);
        put_bits(deflater, BLOCK_FIXED, BLOCK_TYPE_BITS);
        put_tokens(deflater);
    }
    forget_block(deflater);
}

/* Enters the positions up to and including this one into the chains of their next three bytes. */
static void hash_through(struct deflater *deflater, uint32_t position)
{
    uint32_t at = deflater->hashed;
    uint32_t bytes = (uint32_t)byte_at(deflater->input, at) << 16 | byte_at(deflater->input, at + 1)
                                                                        << 8;

    for (; at != position + 1; at++) {
        bytes = (bytes | byte_at(deflater->input, at + 2)) << 8;

        uint16_t *latest = &deflater->latest[bytes * 0x9e3779b1U >> (32 - DEFLATE_HASH_BITS)];

        deflater->earlier[at % DEFLATE_WINDOW] = *latest;
        *latest = (uint16_t)at;
    }
    deflater->hashed = position + 1;
}

/* The longest match for the bytes at a position. Its distance is 0 if there is none. */
static struct deflate_token find_match(struct deflater *deflater, uint32_t position)
{
    const uint8_t *input = deflater->input;
    const uint16_t *earlier = deflater->earlier;
    unsigned longest = MIN(deflater->end - position, MATCH_MAX);
    unsigned best_length = MATCH_MIN - 1, best_distance = 0, distance = 0;

    if (longest < MATCH_MIN)
        return (struct deflate_token){0};
    hash_through(deflater, position);
    for (unsigned i = 0; i < MATCH_TRIES && best_length < MATCH_LONG_ENOUGH; i++) {
        unsigned last = distance, length = 0;

        distance = (uint16_t)(position - earlier[(position - last) % DEFLATE_WINDOW]);
        if (distance <= last || distance > deflater->history)
            break;
        /* A longer match has the byte after the best one's end. Most fail at that. */
        if (byte_at(input, position + best_length) !=
            byte_at(input, position - distance + best_length))
            continue;
        while (length < longest &&
               byte_at(input, position + length) == byte_at(input, position - distance + length))
            length++;
        if (length > best_length) {
            best_length = length;
            best_distance = distance;
        }
    }
    return (struct deflate_token){best_distance, best_length};
}

/* Codes the input until at most `kept` bytes of it are left. */
static void code_input(struct deflater *deflater, unsigned kept)
{
    while (deflater->end - deflater->coded > kept) {
        uint32_t position = deflater->coded;
        struct deflate_token token = find_match(deflater, position);

        if (!token.distance || (token.value < MATCH_LAZY_BELOW &&
                                find_match(deflater, position + 1).value > token.value))
            token = (struct deflate_token){0, byte_at(deflater->input, position)};

        unsigned length = token.distance ? token.value : 1;

        deflater->coded += length;
        deflater->history = MIN(deflater->history + length, DEFLATE_WINDOW);
        add_token(deflater, token);
        if (deflater->token_count == DEFLATE_BLOCK_TOKENS - 1)
            put_block(deflater);
    }
}

void deflater_restart(struct deflater *deflater)
{
    deflater->hashed = deflater->coded = deflater->end = 0;
    deflater->history = deflater->output_size = deflater->bit_count = deflater->bits = 0;
    forget_block(deflater);
}

void deflater_put(struct deflater *deflater, const uint8_t *bytes, size_t size)
{
    for (size_t part; size; bytes += part, size -= part) {
        size_t at = deflater->end % sizeof deflater->input;
        size_t room = LOOKAHEAD_MAX - (deflater->end - deflater->coded);

        part = MIN(MIN(size, room), sizeof deflater->input - at);
        memcpy(deflater->input + at, bytes, part);
        deflater->end += (uint32_t)part;
        /* Enough is kept that no match is cut short by the end of what has come. */
        if (part == room)
            code_input(deflater, MATCH_MAX);
    }
}

void deflater_flush(struct deflater *deflater)
{
    code_input(deflater, 0);
    if (deflater->token_count)
        put_block(deflater);
    /* An empty block pushes the last one's bits out into whole bytes. */
    put_bits(deflater, BLOCK_FIXED, BLOCK_TYPE_BITS + FIXED_END_BITS);
    write_output(deflater);
}
