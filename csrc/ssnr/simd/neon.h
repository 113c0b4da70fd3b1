#pragma once
#include <arm_neon.h>

enum { LANES = 4, TILE_VECTORS = 4 };
typedef int32_t Ints __attribute__((vector_size(16), may_alias));

// Every lane's first sample, and then every lane's second.
INLINE Ints arrange(Ints pairs) {
    const int16x8x2_t apart = vuzpq_s16((int16x8_t)pairs, (int16x8_t)pairs);
    return (Ints)vcombine_s16(vget_low_s16(apart.val[0]), vget_low_s16(apart.val[1]));
}

INLINE Ints add_pair_squares(Ints sums, Ints pairs) {
    const int16x4_t first = vget_low_s16((int16x8_t)pairs);
    return (Ints)vmlal_high_s16(vmlal_s16((int32x4_t)sums, first, first), (int16x8_t)pairs, (int16x8_t)pairs);
}

INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    int16x4_t samples = vreinterpret_s16_s32(vdup_n_s32(pair));
    int32x4_t first = vmlal_lane_s16((int32x4_t)sums, vget_low_s16((int16x8_t)pairs), samples, 0);
    return (Ints)vmlal_high_lane_s16(first, (int16x8_t)pairs, samples, 1);
}

INLINE Ints larger(Ints a, Ints b) { return (Ints)vmaxq_s32((int32x4_t)a, (int32x4_t)b); }

INLINE Ints larger_of_pairs(Ints a, Ints b) { return (Ints)vpmaxq_s32((int32x4_t)a, (int32x4_t)b); }
