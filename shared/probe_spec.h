/* The value of --probe: FILE:FUNCTION[@ADDRESS[,FINGERPRINT]]. The desk adds the last two, for a
 * file that is stripped on the board. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PROBE_SPEC_SIZE = 1024 };

struct probe_spec {
    char file[PROBE_SPEC_SIZE];
    const char *function; /* Within `file`, after its end. */
    uint64_t address;     /* As in a symbol table, with the mode bit. 0 if not given. */
    uint64_t fingerprint; /* Of the file that the address is from. 0 if not given. */
};

bool probe_spec_parse(struct probe_spec *spec, const char *text);
