#pragma once
#include <arm_neon.h>

enum { LANES = 4, TILE_VECTORS = 4 };
typedef int32_t Ints __attribute__((vector_size(16), may_alias));

INLINE int pair_slot(int lane, int half) { return LANES * half + lane; }

INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    int16x4_t samples = vreinterpret_s16_s32(vdup_n_s32(pair));
    int32x4_t first = vmlal_lane_s16((int32x4_t)sums, vget_low_s16((int16x8_t)pairs), samples, 0);
    return (Ints)vmlal_high_lane_s16(first, (int16x8_t)pairs, samples, 1);
}

INLINE Ints larger(Ints a, Ints b) { return (Ints)vmaxq_s32((int32x4_t)a, (int32x4_t)b); }

INLINE Ints larger_of_pairs(Ints a, Ints b) { return (Ints)vpmaxq_s32((int32x4_t)a, (int32x4_t)b); }
