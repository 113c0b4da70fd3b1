#pragma once
#include <immintrin.h>

enum { LANES = 16, TILE_VECTORS = 4 };
typedef int32_t Ints __attribute__((vector_size(64), may_alias));

INLINE int pair_slot(int lane, int half) { return 2 * lane + half; }

INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    // With the intrinsic, gcc 12 copies each sum to another register and back.
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(pairs), "v"(_mm512_set1_epi32(pair)));
    return sums;
}

INLINE Ints larger(Ints a, Ints b) { return (Ints)_mm512_max_epi32((__m512i)a, (__m512i)b); }

INLINE int32_t largest(Ints a) { return _mm512_reduce_max_epi32((__m512i)a); }
