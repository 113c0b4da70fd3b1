// The operations of plain.h in AVX2.
#pragma once
#include "layered/simd/x86.h"

INLINE Vector scale(Vector a, Vector factor) { return (Vector)_mm256_mulhrs_epi16((__m256i)a, (__m256i)factor); }
INLINE Vector minimum(Vector a, Vector b) { return (Vector)_mm256_min_epi16((__m256i)a, (__m256i)b); }
INLINE Vector maximum(Vector a, Vector b) { return (Vector)_mm256_max_epi16((__m256i)a, (__m256i)b); }
INLINE Vector load_bytes(const int8_t *from) { return (Vector)_mm256_cvtepi8_epi16(load128(from)); }

INLINE Vector weigh_pairs(const int8_t *from, int even, int odd) {
  return (Vector)_mm256_maddubs_epi16(_mm256_set1_epi16(even | odd << 8), load256(from));
}

INLINE Vector even_lanes(Vector a, Vector b) {
  __m256i low = _mm256_set1_epi32(0xFFFF);
  __m256i packed = _mm256_packus_epi32(_mm256_and_si256((__m256i)a, low), _mm256_and_si256((__m256i)b, low));
  return (Vector)_mm256_permute4x64_epi64(packed, 0xD8);
}

INLINE __m128i half(Vector v, int upper) {
  return upper ? _mm256_extracti128_si256((__m256i)v, 1) : _mm256_castsi256_si128((__m256i)v);
}

INLINE uint32_t positive_lanes(Vector v) {
  Vector positive = v > splat(0);
  return _mm_movemask_epi8(_mm_packs_epi16(half(positive, 0), half(positive, 1)));
}

INLINE void store_selected(int16_t *to, Vector v, uint32_t lanes) {
  for (int upper = 0; upper < 2; upper++, to += __builtin_popcount(lanes & 255), lanes >>= 8) {
    uint64_t bytes = _pdep_u64(lanes, 0x0101010101010101) * 255;
    __m128i first = _mm_cvtsi64_si128(_pext_u64(0x0E0C0A0806040200, bytes));
    __m128i order = _mm_unpacklo_epi8(first, _mm_add_epi8(first, _mm_set1_epi8(1)));
    _mm_storeu_si128((__m128i *)to, _mm_shuffle_epi8(half(v, upper), order));
  }
}

INLINE void store_interleaved(int16_t *to, Vector even, Vector odd) {
  __m256i low = _mm256_unpacklo_epi16((__m256i)even, (__m256i)odd),
          high = _mm256_unpackhi_epi16((__m256i)even, (__m256i)odd);
  store(to, (Vector)_mm256_permute2x128_si256(low, high, 0x20));
  store(to + LANES, (Vector)_mm256_permute2x128_si256(low, high, 0x31));
}

INLINE void store_bytes(uint8_t *to, Vector v) {
  _mm_storeu_si128((__m128i *)to, _mm_packus_epi16(half(v, 0), half(v, 1)));
}

// Each half of a vector makes 24 bytes, in a shuffle of 16 and one of 8.
#define RED_GREEN(i) (CHANNEL_OF(i) < 2 ? PIXEL_OF(i) + 8 * CHANNEL_OF(i) : 128)
#define BLUE(i) (CHANNEL_OF(i) == 2 ? PIXEL_OF(i) : 128)
INLINE void store_rgb(uint8_t *to, const Vector rgb[3]) {
  static const uint8_t order[2][32] = {{THIRTY_TWO(RED_GREEN, 0)}, {THIRTY_TWO(BLUE, 0)}};
  __m256i red_green = _mm256_packus_epi16((__m256i)rgb[0], (__m256i)rgb[1]);
  __m256i blue = _mm256_packus_epi16((__m256i)rgb[2], (__m256i)rgb[2]);
  Vector bytes[2];
  for (int k = 0; k < 2; k++)
    bytes[k] =
        (Vector)_mm256_or_si256(_mm256_shuffle_epi8(red_green, _mm256_broadcastsi128_si256(load128(order[0] + 16 * k))),
                                _mm256_shuffle_epi8(blue, _mm256_broadcastsi128_si256(load128(order[1] + 16 * k))));
  for (int upper = 0; upper < 2; upper++) {
    _mm_storeu_si128((__m128i *)(to + 24 * upper), half(bytes[0], upper));
    _mm_storel_epi64((__m128i *)(to + 24 * upper + 16), half(bytes[1], upper));
  }
}

INLINE Vector load_rows(const int16_t *from, ptrdiff_t stride) {
  return (Vector)_mm256_inserti128_si256(_mm256_castsi128_si256(load128(from)), load128(from + stride), 1);
}

INLINE void store_rows(int16_t *to, ptrdiff_t stride, Vector v) {
  _mm_storeu_si128((__m128i *)to, half(v, 0));
  _mm_storeu_si128((__m128i *)(to + stride), half(v, 1));
}

INLINE int32_t dot(const Vector *a, const Vector *b, int vectors) {
  __m256i sum = _mm256_setzero_si256();
  for (int k = 0; k < vectors; k++) sum = _mm256_add_epi32(sum, _mm256_madd_epi16((__m256i)a[k], (__m256i)b[k]));
  __m128i total = _mm_add_epi32(half((Vector)sum, 0), half((Vector)sum, 1));
  total = _mm_add_epi32(total, _mm_shuffle_epi32(total, 0x4E));
  return _mm_cvtsi128_si32(_mm_add_epi32(total, _mm_shuffle_epi32(total, 0xB1)));
}

INLINE void store_block_energies(int32_t *to, const Vector rows[4]) {
  __m256i sum = _mm256_setzero_si256();
  for (int y = 0; y < 4; y++) sum = _mm256_add_epi32(sum, _mm256_madd_epi16((__m256i)rows[y], (__m256i)rows[y]));
  _mm_storeu_si128((__m128i *)to, _mm_hadd_epi32(half((Vector)sum, 0), half((Vector)sum, 1)));
}

INLINE void permute_bytes(uint8_t to[64], const uint8_t from[64], const uint8_t order[64]) {
  __m256i sources[4];
  for (int k = 0; k < 4; k++) sources[k] = _mm256_broadcastsi128_si256(load128(from + 16 * k));
  for (int at = 0; at < 64; at += 32) {
    __m256i bytes = _mm256_setzero_si256();
    for (int source = 0; source < 64; source += 16) {
      // An index outside these 16 bytes gets its top bit set, and so gives 0.
      __m256i index =
          _mm256_add_epi8(_mm256_xor_si256(load256(order + at), _mm256_set1_epi8(source)), _mm256_set1_epi8(0x70));
      bytes = _mm256_or_si256(bytes, _mm256_shuffle_epi8(sources[source / 16], index));
    }
    _mm256_storeu_si256((__m256i *)(to + at), bytes);
  }
}

// Takes 32 atoms at a time. Each has two 16-bit sums, which may wrap, since their total fits.
INLINE int32_t best_score(const uint8_t query[64], AtomList list) {
  __m256i best = _mm256_set1_epi32(INT32_MIN), index = _mm256_set_epi32(7, 6, 5, 4, 3, 2, 1, 0);
  for (size_t first = 0; first < list.count; first += 32) {
    __m256i sums[4];
    for (size_t k = 0; k < 4; k++) sums[k] = _mm256_slli_epi32(load256(list.offsets + first + 8 * k), 16);
#pragma GCC unroll 2
    for (size_t run = 2 * list.margin; run < 16 - 2 * list.margin; run++) {
      __m256i samples = _mm256_set1_epi32(load32(query + 4 * run));
      for (size_t k = 0; k < 4; k++) {
        __m256i atoms = load256(list.atoms + 64 * (first + k / 2 * 16 + run) + k % 2 * 32);
        sums[k] = _mm256_add_epi16(sums[k], _mm256_maddubs_epi16(samples, atoms));
      }
    }
    for (size_t k = 0, at = first; k < 4; k++, at += 8) {
      __m256i product = _mm256_srli_epi32(_mm256_add_epi16(sums[k], _mm256_slli_epi32(sums[k], 16)), 16);
      __m256i score = _mm256_madd_epi16(product, product);
      if (list.prices[0]) {
        __m128i price = _mm_add_epi8(_mm_loadl_epi64((const __m128i *)(list.prices[0] + at)),
                                     _mm_loadl_epi64((const __m128i *)(list.prices[1] + at)));
        score =
            _mm256_sub_epi32(score, _mm256_mullo_epi32(_mm256_cvtepu8_epi32(price), _mm256_set1_epi32(list.weight)));
      }
      best = _mm256_max_epi32(best, _mm256_sub_epi32(_mm256_or_si256(score, _mm256_set1_epi32(INDEX_MASK)), index));
      index = _mm256_add_epi32(index, _mm256_set1_epi32(8));
    }
  }
  __m128i top = _mm_max_epi32(half((Vector)best, 0), half((Vector)best, 1));
  top = _mm_max_epi32(top, _mm_shuffle_epi32(top, 0x4E));
  return _mm_cvtsi128_si32(_mm_max_epi32(top, _mm_shuffle_epi32(top, 0xB1)));
}
