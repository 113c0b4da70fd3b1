#pragma once
#include <immintrin.h>

#include "common.h"

enum { STEP = 8, REACH = 10 };  // the second load ends at byte 28

INLINE void pad_step(const uint8_t *samples, uint8_t *padded) {
    __m128i spread = _mm_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1);
    __m256i halves = _mm256_loadu2_m128i((const __m128i *)(samples + 12), (const __m128i *)samples);
    __m256i colours = _mm256_shuffle_epi8(halves, _mm256_broadcastsi128_si256(spread));
    _mm256_storeu_si256((__m256i *)padded, _mm256_or_si256(colours, _mm256_set1_epi32(~0xFFFFFF)));
}
