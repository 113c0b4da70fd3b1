// What AVX2 and AVX-512 share.
#pragma once
#include <immintrin.h>

INLINE __m128i load128(const void *from) { return _mm_loadu_si128((const __m128i *)from); }
INLINE __m256i load256(const void *from) { return _mm256_loadu_si256((const __m256i *)from); }

INLINE int32_t load32(const void *from) {
  int32_t word;
  memcpy(&word, from, sizeof word);
  return word;
}

// For byte `i` of interleaved pixels, its pixel and its channel.
#define PIXEL_OF(i) ((i) / 3)
#define CHANNEL_OF(i) ((i) % 3)
#define FOUR(f, i) f(i), f((i) + 1), f((i) + 2), f((i) + 3)
#define SIXTEEN(f, i) FOUR(f, i), FOUR(f, (i) + 4), FOUR(f, (i) + 8), FOUR(f, (i) + 12)
#define THIRTY_TWO(f, i) SIXTEEN(f, i), SIXTEEN(f, (i) + 16)
