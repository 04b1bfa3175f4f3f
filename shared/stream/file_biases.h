/* Where each process has mapped each file. An address travels as a file's number and an offset, and
 * adding the file's *bias* in the sample's process gives it back. Both ends learn a bias from the
 * mapping's record. Failing that, it travels with the first address that needs it. */
#pragma once

#include "shared/stream/coder.h"

enum { FILE_NUMBER_BITS = 8, BIAS_SETS = 64, BIAS_WAYS = 4 };

/* Zeroed at a key packet. */
struct file_biases {
    uint32_t keys[1 << FILE_NUMBER_BITS]; /* The encoder's, by number: see code_file_key(). */
    struct file_bias {
        uint32_t process, file;
        uint64_t bias;
    } sets[BIAS_SETS][BIAS_WAYS]; /* The most recent first. */
    probability is_known[2];
    struct number_model pages, rest;
};

/* For the encoder: the short number of the file with that key. If the table is crowded it takes
 * over another file's number, which spoils predictions but never the result. */
unsigned file_biases_number(struct file_biases *biases, uint32_t key);
void file_biases_set(struct file_biases *biases, uint32_t process, unsigned file, uint64_t bias);
/* One flag if both ends have that bias already, and else the bias too. */
uint64_t code_file_bias(struct file_biases *biases, struct coder *coder, uint32_t process,
                        unsigned file, uint64_t bias);
