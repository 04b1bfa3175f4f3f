#include "shared/stream/coder.h"

/* A probability has 13 bits for the chance that its flag is set, and three for how often it has
 * been used. The top bit of the chance is stored inverted, so that 0 means even odds. */
enum {
    CHANCE_BITS = 13,
    CERTAIN = 1 << CHANCE_BITS,
    EVEN = CERTAIN / 2,
    USE_BITS = 3,
    USES_MAX = 7
};

/* A guess has its symbol, and above it its "trust": a count of how often it has been right of late.
 * A trusted guess outlasts one miss. */
enum { GUESS_MASK = (1 << GUESS_BITS) - 1, TRUST_MAX = 3 };

/* The encoder ends a batch with one byte of the four that the decoder looks at. */
enum { OVERRUN_MAX = 3 };

/* A probability moves by 1/2^shift of its error: far at first, and less as it knows more. Hex digit
 * N of this, from the right, is the shift after N uses. */
#define SHIFTS 0x54333221U

static unsigned code_byte(struct coder *coder, enum coder_part part, unsigned byte)
{
    struct coder_buffer *buffer = &coder->buffers[part];

    if (!coder_is_decoding(coder)) {
        if (buffer->at == buffer->end)
            coder->spill(coder, part);
        return *buffer->at++ = (uint8_t)byte;
    }
    if (buffer->at < buffer->end)
        return *buffer->at++;
    coder->failed |= part != PART_FLAGS || ++coder->overrun > OVERRUN_MAX;
    return 0;
}

static void shift_out(struct coder *coder)
{
    coder->point = coder->point << 8 | code_byte(coder, PART_FLAGS, coder->high >> 24);
    coder->low <<= 8;
    coder->high = coder->high << 8 | 0xff;
}

/* Once both ends of the interval have the same top byte, no later flag can change it, so it is
 * shifted out. This is a function of its own so that code_flag() needs few registers, and it
 * returns the flag so that the call is a tail call. */
static __attribute__((noinline)) bool renormalize(struct coder *coder, bool flag)
{
    do
        shift_out(coder);
    while (!((coder->low ^ coder->high) >> 24));
    return flag;
}

void coder_begin(struct coder *coder)
{
    coder->bits = coder->bit_count = coder->overrun = 0;
    coder->failed = false;
    /* The decoder reads the first four bytes into `point`. */
    for (unsigned i = 0; i < sizeof coder->point && coder_is_decoding(coder); i++)
        shift_out(coder);
    coder->low = 0;
    coder->high = UINT32_MAX;
}

void coder_end(struct coder *coder)
{
    /* The interval's ends differ in their top byte, so that of `high` followed by zeros lies within
     * it. The decoder supplies the zeros. */
    code_byte(coder, PART_FLAGS, coder->high >> 24);
    if (coder->bit_count)
        code_byte(coder, PART_BITS, coder->bits);
}

bool code_flag(struct coder *coder, probability *chance, bool flag)
{
    unsigned uses = *chance & USES_MAX, set = *chance >> USE_BITS ^ EVEN;
    unsigned shift = SHIFTS >> 4 * uses & 7;
    uint32_t split = coder->low + ((coder->high - coder->low) >> CHANCE_BITS) * set;

    if (coder_is_decoding(coder))
        flag = coder->point <= split;
    if (flag) {
        coder->high = split;
        set += (CERTAIN - set) >> shift;
    } else {
        coder->low = split + 1;
        set -= set >> shift;
    }
    *chance = (probability)((set ^ EVEN) << USE_BITS | (uses + (uses < USES_MAX)));
    return (coder->low ^ coder->high) >> 24 ? flag : renormalize(coder, flag);
}

unsigned code_symbol(struct coder *coder, probability *tree, unsigned count, unsigned symbol)
{
    unsigned node = 1;

    for (unsigned bit = count; bit-- > 0;)
        node = node << 1 | code_flag(coder, &tree[node], symbol >> bit & 1);
    return node - (1U << count);
}

unsigned code_guess(struct coder *coder, struct guess_model *model, uint16_t *guess,
                    unsigned symbol)
{
    unsigned guessed = *guess & GUESS_MASK, trust = *guess >> GUESS_BITS;

    if (code_flag(coder, &model->is_right[trust], symbol == guessed)) {
        symbol = guessed;
        trust += trust < TRUST_MAX;
    } else {
        symbol = code_symbol(coder, model->others, GUESS_BITS, symbol);
        guessed = trust > 1 ? guessed : symbol;
        trust /= 2;
    }
    *guess = (uint16_t)(trust << GUESS_BITS | guessed);
    return symbol;
}

uint64_t code_number(struct coder *coder, struct number_model *model, uint64_t number)
{
    if (code_flag(coder, &model->is_zero, !number))
        return 0;

    unsigned top = code_symbol(coder, model->lengths, 6, 63 - __builtin_clzll(number | 1));

    if (!top)
        return 1;

    uint64_t start = 2 | code_flag(coder, &model->second_bits[top % 32], number >> (top - 1) & 1);

    return start << (top - 1) | code_bits(coder, top - 1, number);
}

uint64_t code_signed(struct coder *coder, struct number_model *model, uint64_t number)
{
    bool is_negative = (int64_t)number < 0;
    uint64_t size = code_number(coder, model, is_negative ? 0 - number : number);

    return size && code_flag(coder, &model->is_negative, is_negative) ? 0 - size : size;
}

uint64_t code_change(struct coder *coder, struct number_model *model, uint64_t *last,
                     uint64_t value)
{
    return *last += code_signed(coder, model, value - *last);
}

/* At most 16 bits. */
static uint32_t few_bits(struct coder *coder, unsigned count, uint32_t bits)
{
    uint32_t mask = (1U << count) - 1;

    if (coder_is_decoding(coder)) {
        for (; coder->bit_count < count; coder->bit_count += 8)
            coder->bits |= code_byte(coder, PART_BITS, 0) << coder->bit_count;
        bits = coder->bits;
        coder->bits >>= count;
        coder->bit_count -= count;
    } else {
        coder->bits |= (bits & mask) << coder->bit_count;
        for (coder->bit_count += count; coder->bit_count >= 8; coder->bit_count -= 8) {
            code_byte(coder, PART_BITS, coder->bits);
            coder->bits >>= 8;
        }
    }
    return bits & mask;
}

uint64_t code_bits(struct coder *coder, unsigned count, uint64_t bits)
{
    uint64_t result = 0;

    for (unsigned done = 0; done < count; done += 16, bits >>= 16)
        result |= (uint64_t)few_bits(coder, count - done < 16 ? count - done : 16, (uint32_t)bits)
                  << done;
    return result;
}

const uint8_t *code_data(struct coder *coder, const uint8_t *bytes, size_t size)
{
    struct coder_buffer *buffer = &coder->buffers[PART_DATA];

    if (coder_is_decoding(coder)) {
        coder->failed |= size > (size_t)(buffer->end - buffer->at);
        if (coder->failed)
            return NULL;
        buffer->at += size;
        return buffer->at - size;
    }
    for (size_t done = 0; done < size;) {
        if (buffer->at == buffer->end)
            coder->spill(coder, PART_DATA);

        size_t room = (size_t)(buffer->end - buffer->at);
        size_t part = size - done < room ? size - done : room;

        buffer->at = mempcpy(buffer->at, bytes + done, part);
        done += part;
    }
    return bytes;
}

uint64_t code_data_number(struct coder *coder, uint64_t number)
{
    uint64_t result = 0;

    for (unsigned shift = 0; shift < 64; shift += 7, number >>= 7) {
        unsigned byte = code_byte(coder, PART_DATA, (number & 0x7f) | (number > 0x7f) << 7);

        result |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return result;
}
