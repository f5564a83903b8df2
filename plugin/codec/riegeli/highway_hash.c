#include "codec/riegeli/highway_hash.h"

#include <string.h>

enum { LANES = 4, PACKET = 32 };

/* Like the rest of the program, this takes the machine to be little-endian. */
typedef struct {
    uint64_t v[2][LANES], product[2][LANES];
} state;

static uint64_t swap_halves(uint64_t word) { return word << 32 | word >> 32; }

static void add_shuffled(uint64_t to[static LANES], const uint64_t from[static LANES]) {
    static const uint8_t order[16] = {3, 12, 2, 5, 14, 1, 15, 0, 11, 4, 10, 13, 9, 6, 8, 7};
    const uint8_t *bytes = (const uint8_t *)from;
    for (size_t lane = 0; lane < LANES; lane++)
        for (size_t i = 0; i < 8; i++) to[lane] += (uint64_t)bytes[lane / 2 * 16 + order[lane % 2 * 8 + i]] << 8 * i;
}

static void absorb(state *self, const void *packet) {
    uint64_t lanes[LANES], *first = self->v[0], *second = self->v[1];
    memcpy(lanes, packet, PACKET);
    for (size_t i = 0; i < LANES; i++) {
        second[i] += self->product[0][i] + lanes[i];
        self->product[0][i] ^= (second[i] & UINT32_MAX) * (first[i] >> 32);
        first[i] += self->product[1][i];
        self->product[1][i] ^= (first[i] & UINT32_MAX) * (second[i] >> 32);
    }
    add_shuffled(first, second);
    add_shuffled(second, first);
}

static uint64_t rotate_half(uint32_t half, size_t count) { return (uint32_t)(half << count | half >> (32 - count)); }

/* `size` is from 1 to 31. */
static void absorb_tail(state *self, const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < LANES; i++) {
        uint64_t word = self->v[1][i];
        self->v[0][i] += (uint64_t)size << 32 | size;
        self->v[1][i] = rotate_half((uint32_t)(word >> 32), size) << 32 | rotate_half((uint32_t)word, size);
    }
    uint8_t packet[PACKET] = {0};
    size_t odd = size % 4, whole = size - odd;
    memcpy(packet, bytes, whole);
    if (size >= 16) memcpy(packet + PACKET - 4, bytes + size - 4, 4);
    else if (odd) memcpy(packet + 16, (uint8_t[]){bytes[whole], bytes[whole + odd / 2], bytes[size - 1]}, 3);
    absorb(self, packet);
}

uint64_t xp_highway_hash(const uint64_t key[static 4], const uint8_t *bytes, size_t size) {
    state self = {.product = {{0xdbe6d5d5fe4cce2f, 0xa4093822299f31d0, 0x13198a2e03707344, 0x243f6a8885a308d3},
                              {0x3bd39e10cb0ef593, 0xc0acf169b5f18a8c, 0xbe5466cf34e90c6c, 0x452821e638d01377}}};
    for (size_t i = 0; i < LANES; i++) {
        self.v[0][i] = self.product[0][i] ^ key[i];
        self.v[1][i] = self.product[1][i] ^ swap_halves(key[i]);
    }
    for (; size >= PACKET; bytes += PACKET, size -= PACKET) absorb(&self, bytes);
    if (size) absorb_tail(&self, bytes, size);
    for (int round = 0; round < 4; round++) {
        uint64_t lanes[LANES];
        for (size_t i = 0; i < LANES; i++) lanes[i] = swap_halves(self.v[0][i ^ 2]);
        absorb(&self, lanes);
    }
    return self.v[0][0] + self.v[1][0] + self.product[0][0] + self.product[1][0];
}
