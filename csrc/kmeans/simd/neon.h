// See plain.h.
#pragma once
#include <arm_neon.h>

enum { LANES = 4, TILE_GROUPS = 2 };
typedef int32x4_t Lanes;

INLINE void add_products(Lanes *sums, const int16_t *pairs, const int16_t *point) {
  int16x4x2_t centres = vld2_s16(pairs);
  int16x4_t coordinates = vld1_s16(point);
  *sums =
      vmlal_lane_s16(vmlal_lane_s16(*sums, centres.val[0], coordinates, 0), centres.val[1], coordinates, 1);
}

INLINE void keep_least(Lanes *least, Lanes *least_labels, const Lanes *values, const Lanes *labels) {
  *least_labels = vbslq_s32(vcltq_s32(*values, *least), *labels, *least_labels);
  *least = vminq_s32(*least, *values);
}

INLINE int winner(const Lanes *values, const Lanes *labels) {
  uint32x4_t least = vceqq_s32(*values, vdupq_n_s32(vminvq_s32(*values)));
  return vminvq_s32(vbslq_s32(least, *labels, vdupq_n_s32(INT32_MAX)));
}

INLINE int32_t dot(const int16_t *point, const int16_t *centre, int dimensions) {
  int32x4_t low = vdupq_n_s32(0), high = low;
  for (int i = 0; i < dimensions; i += 8) {
    int16x8_t a = vld1q_s16(point + i), b = vld1q_s16(centre + i);
    low = vmlal_s16(low, vget_low_s16(a), vget_low_s16(b));
    high = vmlal_high_s16(high, a, b);
  }
  return vaddvq_s32(vaddq_s32(low, high));
}
