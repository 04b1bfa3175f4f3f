/* DWARF call frame information, from .eh_frame and .debug_frame in a file or its debug file. */
#pragma once

#include "host/unwind/core/code.h"
#include "shared/cursor.h"

struct cfi_table {
    struct image_range range;
    bool is_eh, big_endian;
    unsigned word_size;
    uint64_t shift; /* To add to its absolute addresses: see image_rebase(). */
};

/* An FDE, with what its CIE says. */
struct cfi_entry {
    const struct cfi_table *table;
    struct address_range range;
    uint64_t code_factor, return_column;
    int64_t data_factor;
    uint8_t address_encoding;
    bool has_augmentation, signal;
    struct cursor initial_program, program;
};

struct cfi;

void cfi_destroy(struct cfi *cfi);
/* The entry that covers an address. */
bool cfi_find(struct code *code, uint64_t address, struct cfi_entry *entry);
/* Reads an address in one of the DW_EH_PE encodings, with a cursor that is inside the table. */
uint64_t cfi_read_address(const struct cfi_table *table, struct cursor *cursor, unsigned encoding);

/* The rule that holds before the instruction at `address` runs. */
bool cfi_rule(struct code *code, uint64_t address, struct unwind_rule *rule);
