#pragma once
#include <immintrin.h>

enum { LANES = 16, TILE_VECTORS = 4 };
typedef int32_t Ints __attribute__((vector_size(64), may_alias));

INLINE Ints arrange(Ints pairs) { return pairs; }

INLINE Ints add_pair_squares(Ints sums, Ints pairs) {
    return (Ints)_mm512_add_epi32((__m512i)sums, _mm512_madd_epi16((__m512i)pairs, (__m512i)pairs));
}

INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    // With the intrinsic, gcc 12 copies each sum to another register and back.
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(pairs), "v"(_mm512_set1_epi32(pair)));
    return sums;
}

INLINE Ints larger(Ints a, Ints b) { return (Ints)_mm512_max_epi32((__m512i)a, (__m512i)b); }

INLINE Ints larger_of_pairs(Ints a, Ints b) {
    const Ints even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return larger((Ints)_mm512_permutex2var_epi32((__m512i)a, (__m512i)even, (__m512i)b),
                  (Ints)_mm512_permutex2var_epi32((__m512i)a, (__m512i)(even + 1), (__m512i)b));
}
