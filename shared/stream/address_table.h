/* Codes an address as one of the pages seen before, and an offset in it. A page here is
 * 2^ADDRESS_OFFSET_BITS bytes, whatever the MMU's is. One in a mapped file is named by the file and
 * its place there, and so is the same in every process. The probabilities of both pages and offsets
 * are learned, so a hot address takes few bits.
 *
 * Coding has two steps. code_address_id() codes the page and the offset, unless the pointer
 * predictor has guessed them. code_address() then adds the file's bias in the sample's process. */
#pragma once

#include "shared/stream/code_maps.h"
#include "shared/stream/file_biases.h"

enum {
    ADDRESS_PAGE_BITS = 10,
    ADDRESS_OFFSET_BITS = 13,
    ADDRESS_BLOCK_BITS = 6, /* The low bits of an offset, which ADDRESS_BLOCK leaves out. */
    ADDRESS_ID_BITS = ADDRESS_PAGE_BITS + ADDRESS_OFFSET_BITS,
    ADDRESS_ID_NONE = 1 << ADDRESS_ID_BITS,
    ADDRESS_PAGES = 1 << ADDRESS_PAGE_BITS,
    ADDRESS_OFFSET_NODES = 1 << 13,
    /* For a large program, the nodes and the predictor's buckets may double this often. */
    TABLE_DOUBLINGS_MAX = 3,
};

/* Where an address was found. Each use has its own probabilities, since it favours other
 * addresses. */
enum address_use {
    ADDRESS_USER_IP,
    ADDRESS_KERNEL_IP,
    ADDRESS_IN_CHAIN,
    ADDRESS_ON_STACK, /* A value in a stack word or a register. */
    ADDRESS_OF_STACK, /* The stack pointer, or the stack's top. */
    ADDRESS_USES,
    ADDRESS_BLOCK = ADDRESS_USES, /* The start of the block that a user's IP is in. */
};

/* Zeroed at a key packet. */
struct address_table {
    /* Of the sample that is being coded. */
    struct process_code code; /* The encoder's. */
    uint32_t process;         /* Whose file biases apply. */
    unsigned last_file;       /* The number of its last address's file plus one, or 0. */
    uint64_t last_bias;       /* That file's bias. */

    uint64_t pages[ADDRESS_PAGES];     /* See page_of(). */
    uint8_t habits[ADDRESS_PAGES];     /* Each page's usual low bits: see HABIT_BITS. */
    bool was_used[ADDRESS_PAGES];      /* Since `hand` last passed. */
    uint16_t hints[2 * ADDRESS_PAGES]; /* The encoder's hash table of pages: an index plus one. */
    unsigned hand;                     /* Of the clock algorithm that replaces pages. */
    struct file_biases biases;

    struct address_model {
        probability is_near, is_new, is_in_file, keeps_habit[2], pages[ADDRESS_PAGES];
        uint64_t last_page; /* The last new page that was in no file. */
    } models[ADDRESS_USES];
    probability files[1 << FILE_NUMBER_BITS];
    struct number_model file_pages, page_changes;
    unsigned doublings;
    probability offsets[ADDRESS_OFFSET_NODES << TABLE_DOUBLINGS_MAX];
};

/* An id is a short name for an address: the slot of its page, and its offset there. It names
 * another address once that slot is reused.
 *
 * This looks one up for the encoder, and codes nothing. ADDRESS_ID_NONE if the page is new. */
uint32_t address_find_id(struct address_table *table, uint64_t address);
/* Codes which id an address has. `near` is an id that may well be in the same page, or none. */
uint32_t code_address_id(struct address_table *table, struct coder *coder, enum address_use use,
                         uint32_t near, uint64_t address);
/* Codes the rest of an IP, after the id of its ADDRESS_BLOCK. Returns its own id. */
uint32_t code_address_in_block(struct address_table *table, struct coder *coder, uint32_t block,
                               uint64_t address);
/* Once its id is known: codes where the address is in this process, and returns it. */
uint64_t code_address(struct address_table *table, struct coder *coder, uint32_t id,
                      uint64_t address);
