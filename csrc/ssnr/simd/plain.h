// What the kernels need of an instruction set, in portable C. The other headers give the same names.
#pragma once

enum { LANES = 4, TILE_VECTORS = 2 };  // a tile of correlations is as many vectors as the registers hold
typedef int32_t Ints __attribute__((vector_size(16), may_alias));

// Where, among a vector's 16-bit slots, a lane keeps the first (0) or second (1) sample of its pair.
INLINE int pair_slot(int lane, int half) { return LANES * half + lane; }

// Adds to each lane the dot product of its pair of 16-bit samples with the two in `pair`.
INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    int16_t slots[2 * LANES], samples[2];
    memcpy(slots, &pairs, sizeof slots);
    memcpy(samples, &pair, sizeof samples);
    for (int slot = 0; slot < 2 * LANES; slot++)
        sums[slot % LANES] = (int32_t)((uint32_t)sums[slot % LANES] + slots[slot] * samples[slot / LANES]);
    return sums;
}

INLINE Ints larger(Ints a, Ints b) { return (a & (a > b)) | (b & ~(a > b)); }

// The larger of each two neighbouring lanes: those of `a`, then those of `b`.
INLINE Ints larger_of_pairs(Ints a, Ints b) {
    return larger((Ints){a[0], a[2], b[0], b[2]}, (Ints){a[1], a[3], b[1], b[3]});
}
