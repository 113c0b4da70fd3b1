// The operations of plain.h in NEON.
#pragma once
#include <arm_neon.h>

INLINE Vector scale(Vector a, Vector factor) { return vqrdmulhq_s16(a, factor); }
INLINE Vector minimum(Vector a, Vector b) { return vminq_s16(a, b); }
INLINE Vector maximum(Vector a, Vector b) { return vmaxq_s16(a, b); }
INLINE Vector load_bytes(const int8_t *from) { return vmovl_s8(vld1_s8(from)); }

INLINE Vector weigh_pairs(const int8_t *from, int even, int odd) {
  int8x8x2_t pairs = vld2_s8(from);
  return vmlal_s8(vmull_s8(pairs.val[0], vdup_n_s8(even)), pairs.val[1], vdup_n_s8(odd));
}

INLINE Vector even_lanes(Vector a, Vector b) { return vuzp1q_s16(a, b); }

INLINE uint32_t positive_lanes(Vector v) {
  return vaddvq_u16(vandq_u16(vcgtzq_s16(v), (uint16x8_t){1, 2, 4, 8, 16, 32, 64, 128}));
}

INLINE size_t first_above(const uint16_t values[16], int limit) {
  uint16x8_t low = vcgtq_u16(vld1q_u16(values), vdupq_n_u16(limit)),
             high = vcgtq_u16(vld1q_u16(values + 8), vdupq_n_u16(limit));
  uint8x16_t bytes = vuzp1q_u8(vreinterpretq_u8_u16(low), vreinterpretq_u8_u16(high));
  return __builtin_ctzll(vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(bytes), 4)), 0)) / 4;
}

INLINE void store_selected(int16_t *to, Vector v, uint32_t lanes) {
  // For four lanes, the bytes of those that are selected.
  static const uint64_t order[16] = {0, 0x0100, 0x0302, 0x03020100, 0x0504, 0x05040100, 0x05040302, 0x050403020100,
                                     0x0706, 0x07060100, 0x07060302, 0x070603020100, 0x07060504, 0x070605040100,
                                     0x070605040302, 0x0706050403020100};
  for (int half = 0; half < 2; half++, to += __builtin_popcount(lanes & 15), lanes >>= 4) {
    uint8x8_t bytes = vreinterpret_u8_s16(half ? vget_high_s16(v) : vget_low_s16(v));
    vst1_s16(to, vreinterpret_s16_u8(vtbl1_u8(bytes, vcreate_u8(order[lanes & 15]))));
  }
}

INLINE void store_interleaved(int16_t *to, Vector even, Vector odd) { vst2q_s16(to, ((int16x8x2_t){{even, odd}})); }
INLINE void store_bytes(uint8_t *to, Vector v) { vst1_u8(to, vqmovun_s16(v)); }

INLINE void store_rgb(uint8_t *to, const Vector rgb[3]) {
  vst3_u8(to, ((uint8x8x3_t){{vqmovun_s16(rgb[0]), vqmovun_s16(rgb[1]), vqmovun_s16(rgb[2])}}));
}

INLINE Vector load_rows(const int16_t *from, ptrdiff_t stride) { return load(from); }
INLINE void store_rows(int16_t *to, ptrdiff_t stride, Vector v) { store(to, v); }

INLINE int32_t dot(const Vector *a, const Vector *b, int vectors) {
  int32x4_t low = vdupq_n_s32(0), high = low;
  for (int k = 0; k < vectors; k++) {
    low = vmlal_s16(low, vget_low_s16(a[k]), vget_low_s16(b[k]));
    high = vmlal_high_s16(high, a[k], b[k]);
  }
  return vaddvq_s32(vaddq_s32(low, high));
}

INLINE void store_block_energies(int32_t *to, const Vector rows[4]) {
  int32x4_t low = vdupq_n_s32(0), high = low;
  for (int y = 0; y < 4; y++) {
    low = vmlal_s16(low, vget_low_s16(rows[y]), vget_low_s16(rows[y]));
    high = vmlal_high_s16(high, rows[y], rows[y]);
  }
  to[0] = vaddvq_s32(low), to[1] = vaddvq_s32(high);
}

INLINE void permute_bytes(uint8_t to[64], const uint8_t from[64], const uint8_t order[64]) {
  uint8x16x4_t bytes = vld1q_u8_x4(from);
  for (int at = 0; at < 64; at += 16) vst1q_u8(to + at, vqtbl4q_u8(bytes, vld1q_u8(order + at)));
}

// Takes 16 atoms at a time. Each has four 16-bit sums, which may wrap, since their total fits.
INLINE int32_t best_score(const uint8_t query[64], AtomList list) {
  int32x4_t best = vdupq_n_s32(INT32_MIN), index = {0, 1, 2, 3};
  for (size_t first = 0; first < list.count; first += 16) {
    int16x8_t sums[8] = {0};
    for (size_t run = 2 * list.margin; run < 16 - 2 * list.margin; run++) {
      int32_t four;
      memcpy(&four, query + 4 * run, sizeof four);
      int8x16_t samples = vreinterpretq_s8_s32(vdupq_n_s32(four));
      for (size_t k = 0; k < 4; k++) {
        int8x16_t atoms = vld1q_s8(list.atoms + 64 * (first + run) + 16 * k);
        sums[2 * k] = vmlal_s8(sums[2 * k], vget_low_s8(atoms), vget_low_s8(samples));
        sums[2 * k + 1] = vmlal_high_s8(sums[2 * k + 1], atoms, samples);
      }
    }
    for (size_t k = 0, at = first; k < 2; k++, at += 8) {
      int16x8_t *sum = sums + 4 * k;
      int16x8_t offsets = vmovn_high_s32(vmovn_s32(vld1q_s32(list.offsets + at)), vld1q_s32(list.offsets + at + 4));
      int16x8_t product = add(offsets, vpaddq_s16(vpaddq_s16(sum[0], sum[1]), vpaddq_s16(sum[2], sum[3])));
      int32x4_t scores[2] = {vmull_s16(vget_low_s16(product), vget_low_s16(product)), vmull_high_s16(product, product)};
      if (list.prices[0]) {
        int16x8_t price = vreinterpretq_s16_u16(vaddl_u8(vld1_u8(list.prices[0] + at), vld1_u8(list.prices[1] + at)));
        scores[0] = vmlsq_n_s32(scores[0], vmovl_s16(vget_low_s16(price)), list.weight);
        scores[1] = vmlsq_n_s32(scores[1], vmovl_high_s16(price), list.weight);
      }
      for (int i = 0; i < 2; i++, index = vaddq_s32(index, vdupq_n_s32(4)))
        best = vmaxq_s32(best, vsubq_s32(vorrq_s32(scores[i], vdupq_n_s32(INDEX_MASK)), index));
    }
  }
  return vmaxvq_s32(best);
}
