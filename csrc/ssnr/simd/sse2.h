// The "plain" set on x86-64, where every processor has SSE2.
#pragma once
#include <emmintrin.h>

enum { LANES = 4, TILE_VECTORS = 2 };
typedef int32_t Ints __attribute__((vector_size(16), may_alias));

INLINE Ints arrange(Ints pairs) { return pairs; }

INLINE Ints add_pair_squares(Ints sums, Ints pairs) {
    return (Ints)_mm_add_epi32((__m128i)sums, _mm_madd_epi16((__m128i)pairs, (__m128i)pairs));
}

INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    return (Ints)_mm_add_epi32((__m128i)sums, _mm_madd_epi16((__m128i)pairs, _mm_set1_epi32(pair)));
}

INLINE Ints larger(Ints a, Ints b) { return (a & (a > b)) | (b & ~(a > b)); }

INLINE Ints larger_of_pairs(Ints a, Ints b) {
    return larger((Ints)_mm_shuffle_ps((__m128)a, (__m128)b, _MM_SHUFFLE(2, 0, 2, 0)),
                  (Ints)_mm_shuffle_ps((__m128)a, (__m128)b, _MM_SHUFFLE(3, 1, 3, 1)));
}
