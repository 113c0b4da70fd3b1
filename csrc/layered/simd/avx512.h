// The operations of plain.h in AVX-512.
#pragma once
#include "layered/simd/x86.h"

INLINE Vector scale(Vector a, Vector factor) { return (Vector)_mm512_mulhrs_epi16((__m512i)a, (__m512i)factor); }
INLINE Vector minimum(Vector a, Vector b) { return (Vector)_mm512_min_epi16((__m512i)a, (__m512i)b); }
INLINE Vector maximum(Vector a, Vector b) { return (Vector)_mm512_max_epi16((__m512i)a, (__m512i)b); }
INLINE Vector load_bytes(const int8_t *from) { return (Vector)_mm512_cvtepi8_epi16(load256(from)); }

INLINE Vector weigh_pairs(const int8_t *from, int even, int odd) {
  return (Vector)_mm512_maddubs_epi16(_mm512_set1_epi16(even | odd << 8), _mm512_loadu_si512(from));
}

#define DOUBLE(i) (2 * (i))
INLINE Vector even_lanes(Vector a, Vector b) {
  return (Vector)_mm512_permutex2var_epi16((__m512i)a, (__m512i)(Vector){THIRTY_TWO(DOUBLE, 0)}, (__m512i)b);
}

INLINE uint32_t positive_lanes(Vector v) { return _mm512_cmpgt_epi16_mask((__m512i)v, _mm512_setzero_si512()); }

INLINE void store_selected(int16_t *to, Vector v, uint32_t lanes) {
  store(to, (Vector)_mm512_maskz_compress_epi16(lanes, (__m512i)v));
}

INLINE void store_interleaved(int16_t *to, Vector even, Vector odd) {
  __m512i low = _mm512_unpacklo_epi16((__m512i)even, (__m512i)odd),
          high = _mm512_unpackhi_epi16((__m512i)even, (__m512i)odd);
  store(to, (Vector)_mm512_permutex2var_epi64(low, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11), high));
  store(to + LANES, (Vector)_mm512_permutex2var_epi64(low, _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15), high));
}

INLINE void store_bytes(uint8_t *to, Vector v) {
  _mm256_storeu_si256((__m256i *)to, _mm512_cvtusepi16_epi8((__m512i)maximum(v, splat(0))));
}

// Packing puts eight bytes of each of its two operands in turn.
#define PACKED(i) (PIXEL_OF(i) / 8 * 16 + PIXEL_OF(i) % 8 + CHANNEL_OF(i) % 2 * 8 + CHANNEL_OF(i) / 2 * 64)
INLINE void store_rgb(uint8_t *to, const Vector rgb[3]) {
  static const uint8_t order[128] = {THIRTY_TWO(PACKED, 0), THIRTY_TWO(PACKED, 32), THIRTY_TWO(PACKED, 64)};
  __m512i red_green = _mm512_packus_epi16((__m512i)rgb[0], (__m512i)rgb[1]);
  __m512i blue = _mm512_packus_epi16((__m512i)rgb[2], (__m512i)rgb[2]);
  __m512i rest = _mm512_permutex2var_epi8(red_green, _mm512_loadu_si512(order + 64), blue);
  _mm512_storeu_si512(to, _mm512_permutex2var_epi8(red_green, _mm512_loadu_si512(order), blue));
  _mm256_storeu_si256((__m256i *)(to + 64), _mm512_castsi512_si256(rest));
}

INLINE Vector load_rows(const int16_t *from, ptrdiff_t stride) {
  __m512i v = _mm512_inserti32x4(_mm512_castsi128_si512(load128(from)), load128(from + stride), 1);
  return (Vector)_mm512_inserti32x4(_mm512_inserti32x4(v, load128(from + 2 * stride), 2), load128(from + 3 * stride),
                                    3);
}

INLINE void store_rows(int16_t *to, ptrdiff_t stride, Vector v) {
  _mm_storeu_si128((__m128i *)to, _mm512_castsi512_si128((__m512i)v));
  _mm_storeu_si128((__m128i *)(to + stride), _mm512_extracti32x4_epi32((__m512i)v, 1));
  _mm_storeu_si128((__m128i *)(to + 2 * stride), _mm512_extracti32x4_epi32((__m512i)v, 2));
  _mm_storeu_si128((__m128i *)(to + 3 * stride), _mm512_extracti32x4_epi32((__m512i)v, 3));
}

INLINE int32_t dot(const Vector *a, const Vector *b, int vectors) {
  __m512i sum = _mm512_setzero_si512();
  for (int k = 0; k < vectors; k++) sum = _mm512_add_epi32(sum, _mm512_madd_epi16((__m512i)a[k], (__m512i)b[k]));
  return _mm512_reduce_add_epi32(sum);
}

INLINE void store_block_energies(int32_t *to, const Vector rows[4]) {
  __m512i sum = _mm512_setzero_si512();
  for (int y = 0; y < 4; y++) sum = _mm512_dpwssd_epi32(sum, (__m512i)rows[y], (__m512i)rows[y]);
  _mm256_storeu_si256((__m256i *)to, _mm512_cvtepi64_epi32(_mm512_add_epi32(sum, _mm512_srli_epi64(sum, 32))));
}

INLINE void permute_bytes(uint8_t to[64], const uint8_t from[64], const uint8_t order[64]) {
  _mm512_storeu_si512(to, _mm512_permutexvar_epi8(_mm512_loadu_si512(order), _mm512_loadu_si512(from)));
}

// Takes 64 atoms at a time, in eight independent sums.
INLINE int32_t best_score(const uint8_t query[64], AtomList list) {
  __m512i best = _mm512_set1_epi32(INT32_MIN),
          index = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
  for (size_t first = 0; first < list.count; first += 64) {
    __m512i sums[2][4] = {0};
    for (size_t k = 0; k < 4; k++) sums[0][k] = _mm512_loadu_si512(list.offsets + first + 16 * k);
#pragma GCC unroll 16
    for (size_t run = 2 * list.margin; run < 16 - 2 * list.margin; run++) {
      __m512i samples = _mm512_set1_epi32(load32(query + 4 * run));
      for (size_t k = 0; k < 4; k++)
        sums[run % 2][k] = _mm512_dpbusd_epi32(sums[run % 2][k], samples,
                                               _mm512_loadu_si512(list.atoms + 64 * (first + 16 * k + run)));
    }
    for (size_t k = 0, at = first; k < 4; k++, at += 16) {
      __m512i product = _mm512_add_epi32(sums[0][k], sums[1][k]), score = _mm512_mullo_epi32(product, product);
      if (list.prices[0]) {
        __m512i price = _mm512_cvtepu8_epi32(_mm_add_epi8(load128(list.prices[0] + at), load128(list.prices[1] + at)));
        score = _mm512_sub_epi32(score, _mm512_mullo_epi32(price, _mm512_set1_epi32(list.weight)));
      }
      best = _mm512_max_epi32(best, _mm512_sub_epi32(_mm512_or_si512(score, _mm512_set1_epi32(INDEX_MASK)), index));
      index = _mm512_add_epi32(index, _mm512_set1_epi32(16));
    }
  }
  return _mm512_reduce_max_epi32(best);
}
