/* Huffman codes as deflate has them: canonical, of limited length, and sent from the top bit. */
#pragma once

#include <stdint.h>

enum { HUFFMAN_SYMBOLS_MAX = 288, HUFFMAN_LENGTH_MAX = 15 };

struct huffman_symbol {
    uint16_t uses;
    uint16_t code; /* Reversed, so that its lowest bit goes first. */
    uint8_t length;
};

/* Sets the lengths from the uses, which must sum to less than 2^16. At least two symbols get a
 * code, since a decoder may refuse an incomplete set. */
void huffman_choose_lengths(struct huffman_symbol *symbols, unsigned count, unsigned length_max);
/* Sets the codes from the lengths. */
void huffman_assign_codes(struct huffman_symbol *symbols, unsigned count);
