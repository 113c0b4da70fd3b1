// The "plain" set on x86-64, where every processor has SSE2.
#pragma once
#include <emmintrin.h>

enum { LANES = 4, TILE_VECTORS = 2 };
typedef int32_t Ints __attribute__((vector_size(16), may_alias));

INLINE int pair_slot(int lane, int half) { return 2 * lane + half; }

INLINE Ints add_pair_products(Ints sums, Ints pairs, int32_t pair) {
    return sums + (Ints)_mm_madd_epi16((__m128i)pairs, _mm_set1_epi32(pair));
}

INLINE Ints larger(Ints a, Ints b) { return (a & (a > b)) | (b & ~(a > b)); }

INLINE int32_t largest(Ints a) { return max_int(max_int(a[0], a[1]), max_int(a[2], a[3])); }
