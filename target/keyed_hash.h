/* SipHash-2-4, under a secret that lasts for one run of the agent. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The hash of `first`, as eight bytes, and then the others. Nobody else can work it out. */
uint64_t keyed_hash(uint64_t first, const void *bytes, size_t size);
/* The same under a given key. */
uint64_t keyed_hash_with(const uint8_t key[16], uint64_t first, const void *bytes, size_t size);
