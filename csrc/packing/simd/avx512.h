#pragma once
#include <immintrin.h>

#include "common.h"

enum { STEP = 16, REACH = 22 };  // the load ends at byte 64

INLINE void pad_step(const uint8_t *samples, uint8_t *padded) {
    __mmask64 first_three_of_four = 0x7777777777777777;
    __m512i pixels = _mm512_mask_expand_epi8(_mm512_set1_epi8(-1), first_three_of_four, _mm512_loadu_si512(samples));
    _mm512_storeu_si512(padded, pixels);
}
