/* Changing an address space, which only the machine does. A child shares its parent's mappings
 * until either changes them, so a fork costs the same however many there are. */
#pragma once

#include "host/machine/machine.h"
#include "host/machine/unflagged_exec.h"

struct mapping_set {
    unsigned users;
    /* Sorted by address; none overlap. */
    struct {
        struct mapping *items;
        size_t count;
    } mappings;
    /* They lie in here with room at both ends, since Linux hands out addresses from the top down,
     * and /proc lists them from the bottom up. */
    struct mapping *storage;
    size_t capacity;
};

struct address_space {
    struct mapping_set *set; /* NULL while it is empty. */
    struct machine *machine;
    int32_t pid;
    unsigned threads;
    const char *program; /* The path of its first mapping of a file, or NULL. */
    uint64_t birth;      /* The time of its fork or its last exec; 0 if it was there before. */
    struct unflagged_exec exec;
};

/* Its object is NULL until address_space_find() has asked for it. */
struct mapping *address_space_lookup(const struct address_space *space, uint64_t ip);
/* The same, or else the nearest mapping below. */
const struct mapping *address_space_at_or_below(const struct address_space *space, uint64_t ip);
/* Replaces whatever lay there. A mapping without a path leaves a hole. */
void address_space_map(struct address_space *space, const struct mapping *mapping);
/* `space` must be empty. */
void address_space_inherit(struct address_space *space, const struct address_space *parent);
void address_space_clear(struct address_space *space);
