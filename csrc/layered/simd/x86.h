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

INLINE size_t first_lane_above(const uint16_t values[16], __m256i limit) {
#if ISA_AVX512
  return _tzcnt_u32(_mm256_cmplt_epi16_mask(limit, load256(values)));
#else
  return _tzcnt_u32(_mm256_movemask_epi8(_mm256_cmpgt_epi16(load256(values), limit))) / 2;
#endif
}

INLINE size_t first_above(const uint16_t values[16], int limit) {
  return first_lane_above(values, _mm256_set1_epi16(limit));
}

// For byte `i` of interleaved pixels, its pixel and its channel.
#define PIXEL_OF(i) ((i) / 3)
#define CHANNEL_OF(i) ((i) % 3)
#define FOUR(f, i) f(i), f((i) + 1), f((i) + 2), f((i) + 3)
#define SIXTEEN(f, i) FOUR(f, i), FOUR(f, (i) + 4), FOUR(f, (i) + 8), FOUR(f, (i) + 12)
#define THIRTY_TWO(f, i) SIXTEEN(f, i), SIXTEEN(f, (i) + 16)

// Reads one item with each of eight rANS states, as parse.c does with one. Eight words must be left.
#define HAS_READ_MANY 1
INLINE __m256i read_eight(Source source, const int16_t *requests, __m256i state, const uint8_t **word,
                          int16_t *values) {
  __m256i request = _mm256_cvtepu16_epi32(load128(requests)), low_half = _mm256_set1_epi32(0xFFFF);
  if (source.symbols) {
    __m256i slot = _mm256_and_si256(state, _mm256_set1_epi32((1 << PRECISION) - 1));
    // Gathers would need a byte for every slot, and such tables do not stay in the cache.
    _Alignas(32) uint32_t slots[8], tables[8], hints[8], pairs[8];
    _mm256_store_si256((__m256i *)slots, _mm256_or_si256(slot, _mm256_slli_epi32(slot, 16)));
    _mm256_store_si256((__m256i *)tables, _mm256_madd_epi16(request, _mm256_set1_epi32(source.symbols + 1)));
    _mm256_store_si256((__m256i *)hints, _mm256_or_si256(_mm256_slli_epi32(request, 7), _mm256_srli_epi32(slot, 4)));
    __asm__("" : "+m"(slots), "+m"(tables), "+m"(hints));  // loads are cheaper than extracting lanes
    for (size_t i = 0; i < 8; i++) {
      size_t hint = source.symbols > 16 ? source.hints[hints[i]] : 0;
      const uint16_t *start = source.starts + tables[i] + hint;
      size_t further = first_lane_above(start + 1, _mm256_set1_epi32(slots[i]));
      values[i] = hint + further, pairs[i] = load32(start + further);
    }
    __m256i ends = load256(pairs);
    __m256i frequency = _mm256_madd_epi16(ends, _mm256_set1_epi32(0x1FFFF));
    state = _mm256_add_epi32(_mm256_mullo_epi32(frequency, _mm256_srli_epi32(state, PRECISION)),
                             _mm256_sub_epi32(slot, _mm256_and_si256(ends, low_half)));
  } else {
    __m256i value = _mm256_andnot_si256(_mm256_sllv_epi32(_mm256_set1_epi32(-1), request), state);
    state = _mm256_srlv_epi32(state, request);
    _mm_storeu_si128((__m128i *)values,
                     _mm_packus_epi32(_mm256_castsi256_si128(value), _mm256_extracti128_si256(value, 1)));
  }
  __m256i words = _mm256_cvtepu16_epi32(load128(*word));
#if ISA_AVX512
  __mmask8 lanes = _mm256_cmple_epu32_mask(state, low_half);
  state = _mm256_or_si256(_mm256_mask_slli_epi32(state, lanes, state, 16), _mm256_maskz_expand_epi32(lanes, words));
#else
  __m256i low = _mm256_cmpeq_epi32(_mm256_srli_epi32(state, 16), _mm256_setzero_si256());
  uint32_t lanes = _mm256_movemask_ps(_mm256_castsi256_ps(low));
  uint64_t words_before = _pdep_u64(lanes, 0x0101010101010101) * 0x0101010101010100;
  words = _mm256_permutevar8x32_epi32(words, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(words_before)));
  state = _mm256_blendv_epi8(state, _mm256_or_si256(_mm256_slli_epi32(state, 16), words), low);
#endif
  *word += 2 * __builtin_popcount(lanes);
  return state;
}

// Answers requests 16 at a time, with 8 or 16 states, while enough words are left. Returns how many it answered.
INLINE size_t read_many(Source source, const int16_t *requests, size_t count, uint32_t *states, size_t state_count,
                        const uint8_t **position, const uint8_t *end, int16_t *values) {
  const uint8_t *word = *position;
  __m256i first = load256(states), second = load256(states + 8);
  size_t i = 0;
  for (; i + 16 <= count && end - word >= 32; i += 16) {
    first = read_eight(source, requests + i, first, &word, values + i);
    if (state_count == 8) first = read_eight(source, requests + i + 8, first, &word, values + i + 8);
    else second = read_eight(source, requests + i + 8, second, &word, values + i + 8);
  }
  _mm256_storeu_si256((__m256i *)states, first), _mm256_storeu_si256((__m256i *)(states + 8), second);
  *position = word;
  return i;
}
