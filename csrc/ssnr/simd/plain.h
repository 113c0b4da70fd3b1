// What the kernels need of an instruction set, in portable C. The other headers give the same names.
#pragma once

enum { LANES = 4, TILE_VECTORS = 2 };  // a tile of correlations is as many vectors as the registers hold
typedef int32_t Ints __attribute__((vector_size(16), may_alias));

// From a pair of 16-bit samples in each lane to the order that the two sums below prefer.
INLINE Ints arrange(Ints pairs) { return pairs; }

INLINE Ints add_products(Ints sums, Ints a, Ints b) {
    int16_t first[2 * LANES], second[2 * LANES];
    memcpy(first, &a, sizeof first);
    memcpy(second, &b, sizeof second);
    for (int i = 0; i < 2 * LANES; i++) sums[i / 2] = (int32_t)((uint32_t)sums[i / 2] + first[i] * second[i]);
    return sums;
}

// Each adds to a lane the dot product of its pair: with itself, or with the two samples in `pair`.
INLINE Ints add_pair_squares(Ints sums, Ints pairs) { return add_products(sums, pairs, pairs); }

INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    return add_products(sums, pairs, (Ints){0} + pair);
}

INLINE Ints larger(Ints a, Ints b) { return (a & (a > b)) | (b & ~(a > b)); }

// The larger of each two neighbouring lanes: those of `a`, then those of `b`.
INLINE Ints larger_of_pairs(Ints a, Ints b) {
    return larger((Ints){a[0], a[2], b[0], b[2]}, (Ints){a[1], a[3], b[1], b[3]});
}
