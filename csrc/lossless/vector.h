// Vectors of LANES 32-bit integers. Arithmetic is the compiler's; each instruction set adds:
//   minimum, maximum     signed
//   any(v)               whether a lane is not 0
//   gather(table, i)     table[i] in each lane
//   look_up(table, i)    the same, for a table of 32
//   refill(x, &words)    clause 3.2: the lanes below 2^16 take a word each, in order. It may look at LANES words
//   spill(x, mask, &words)   the reverse: puts the low halves of the masked lanes before `words`, in order
//   load_first, store_first  touch only the first `count` lanes in memory; the others load as 0
#pragma once
#include "common.h"

#if defined(ISA_AVX512)
#define LANES 16
#elif defined(ISA_AVX2)
#define LANES 8
#else
#define LANES 4
#endif

typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t Uints __attribute__((vector_size(4 * LANES)));
typedef float Floats __attribute__((vector_size(4 * LANES)));
typedef int32_t UnalignedInts __attribute__((vector_size(4 * LANES), aligned(4)));

INLINE Ints load(const int32_t *from) { return *(const UnalignedInts *)from; }
INLINE void store(int32_t *to, Ints v) { *(UnalignedInts *)to = v; }
INLINE Ints splat(int32_t value) { return (Ints){0} + value; }
INLINE Ints choose(Ints mask, Ints yes, Ints no) { return (mask & yes) | (~mask & no); }

INLINE Ints lane_numbers(void) {
  static const int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(numbers);
}

// All ones in the first `count` lanes.
INLINE Ints first_lanes(int count) { return lane_numbers() < count; }

// For 0 < v < 2^24: the place of the highest bit, followed by the `bits` bits below that one.
INLINE Ints logarithm(Ints v, int bits) {
  return ((Ints) __builtin_convertvector(v, Floats) >> (23 - bits)) - (127 << bits);
}

#if defined(ISA_AVX512)
#include "simd/avx512.h"
#else
#if defined(ISA_AVX2)
#include "simd/avx2.h"
#elif defined(ISA_NEON)
#include "simd/neon.h"
#else
#include "simd/plain.h"
#endif
#include "simd/unmasked.h"
#endif
