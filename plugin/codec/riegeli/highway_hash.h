/* highway_hash.h: Google's HighwayHash in 64 bits, with which Riegeli checks its chunks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t xp_highway_hash(const uint64_t key[static 4], const uint8_t *bytes, size_t size);
