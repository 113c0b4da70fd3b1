#pragma once
#include <immintrin.h>

enum { LANES = 8, TILE_VECTORS = 2 };
typedef int32_t Ints __attribute__((vector_size(32), may_alias));

INLINE int pair_slot(int lane, int half) { return 2 * lane + half; }

INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    sums += (Ints)_mm256_madd_epi16((__m256i)pairs, _mm256_set1_epi32(pair));
    __asm__("" : "+x"(sums));  // keeps gcc from regrouping the sums, which spills them
    return sums;
}

INLINE Ints larger(Ints a, Ints b) { return (Ints)_mm256_max_epi32((__m256i)a, (__m256i)b); }

INLINE int32_t largest(Ints a) {
    __m128i half = _mm_max_epi32(_mm256_castsi256_si128((__m256i)a), _mm256_extracti128_si256((__m256i)a, 1));
    half = _mm_max_epi32(half, _mm_shuffle_epi32(half, _MM_SHUFFLE(1, 0, 3, 2)));
    return _mm_cvtsi128_si32(_mm_max_epi32(half, _mm_shuffle_epi32(half, _MM_SHUFFLE(2, 3, 0, 1))));
}
