/* The value of --probe: FILE:FUNCTION[@ADDRESS[,FINGERPRINT,POINT...]]. The agent has no decoders,
 * so the desk adds the fingerprint and the points. A POINT is KIND ADDRESS[/DEPTH]: r0x10a90/8. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PROBE_SPEC_SIZE = 1024, PROBE_POINTS_MAX = 32 };

enum probe_point_kind {
    PROBE_ENTRY = 'e',
    PROBE_RETURN = 'r',
    PROBE_TAIL_CALL = 't',
    PROBE_RETURN_PROBE = 'R', /* The agent's own, for a value without points. It is at the entry. */
};

/* Each point is an event `probe:FUNCTION`, where an exit's name goes on with one of these and a
 * number. Its one field is the stack pointer, whose name ends with the point's depth. */
#define PROBE_RETURN_SUFFIX "__exit"
#define PROBE_TAIL_CALL_SUFFIX "__tail"
#define PROBE_SP_FIELD "sp_minus_"

/* An instruction to put a uprobe on. */
struct probe_point {
    uint64_t address;
    uint64_t depth; /* How far the stack pointer is below what it was at the function's start. */
    char kind;      /* enum probe_point_kind */
};

struct probe_spec {
    char file[PROBE_SPEC_SIZE];
    const char *function; /* Within `file`, after its end. */
    uint64_t address;     /* As in a symbol table. 0 if not given. */
    uint64_t fingerprint; /* Of the file that the points are from. */
    unsigned point_count;
    struct probe_point points[PROBE_POINTS_MAX]; /* The entry, and then the exits. */
};

bool probe_spec_parse(struct probe_spec *spec, const char *text);
