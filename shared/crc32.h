/* The CRC-32 of zlib, gzip and Ethernet. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* `crc` is that of the bytes before these, or 0. */
uint32_t crc32_add(uint32_t crc, const void *bytes, size_t size);
