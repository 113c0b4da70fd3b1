#pragma once
#include <immintrin.h>

enum { LANES = 8, TILE_VECTORS = 2 };
typedef int32_t Ints __attribute__((vector_size(32), may_alias));

INLINE Ints arrange(Ints pairs) { return pairs; }

INLINE Ints add_pair_squares(Ints sums, Ints pairs) {
    return (Ints)_mm256_add_epi32((__m256i)sums, _mm256_madd_epi16((__m256i)pairs, (__m256i)pairs));
}

INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    sums = (Ints)_mm256_add_epi32((__m256i)sums, _mm256_madd_epi16((__m256i)pairs, _mm256_set1_epi32(pair)));
    __asm__("" : "+x"(sums));  // keeps gcc from regrouping the sums, which spills them
    return sums;
}

INLINE Ints larger(Ints a, Ints b) { return (Ints)_mm256_max_epi32((__m256i)a, (__m256i)b); }

INLINE Ints larger_of_pairs(Ints a, Ints b) {
    Ints by_halves = larger((Ints)_mm256_shuffle_ps((__m256)a, (__m256)b, _MM_SHUFFLE(2, 0, 2, 0)),
                            (Ints)_mm256_shuffle_ps((__m256)a, (__m256)b, _MM_SHUFFLE(3, 1, 3, 1)));
    return (Ints)_mm256_permute4x64_epi64((__m256i)by_halves, _MM_SHUFFLE(3, 1, 2, 0));
}
