// A vector of LANES 16-bit samples. Each file in simd/ gives the operations that C has no operator for;
// simd/plain.h says what they do.
#pragma once
#include "layered/syntax.h"

#if ISA_AVX512
#define LANES 32
#elif ISA_AVX2
#define LANES 16
#else
#define LANES 8
#endif

typedef int16_t Vector __attribute__((vector_size(2 * LANES)));
typedef uint16_t UnsignedVector __attribute__((vector_size(2 * LANES)));

// 8x8 samples, row by row.
enum { PATCH_VECTORS = 64 / LANES, VECTOR_ROWS = LANES / 8 };
typedef struct {
  Vector part[PATCH_VECTORS];
} Patch;

INLINE Vector splat(int value) { return (Vector){0} + (int16_t)value; }

INLINE Vector load(const int16_t *from) {
  Vector v;
  memcpy(&v, from, sizeof v);
  return v;
}

INLINE void store(int16_t *to, Vector v) { memcpy(to, &v, sizeof v); }

// Brings memory as near as the second-level cache. Any address will do.
INLINE void prefetch(const void *start, size_t size) {
  for (size_t at = 0; at < size; at += 64) __builtin_prefetch((const char *)start + at, 0, 2);
}

// Samples wrap around, which C allows only for unsigned types.
INLINE Vector add(Vector a, Vector b) { return (Vector)((UnsignedVector)a + (UnsignedVector)b); }
INLINE Vector subtract(Vector a, Vector b) { return (Vector)((UnsignedVector)a - (UnsignedVector)b); }
INLINE int16_t scale_one(int sample, int factor) { return (int16_t)((sample * factor + 16384) >> 15); }

// One sort of rANS table, each with `symbols` symbols. With no tables at all, a request is a count of raw bits.
typedef struct {
  const uint8_t *hints;
  const uint16_t *starts;
  size_t symbols;
} Source;

// A list of atoms, and what the search adds to the square of each one's product with the query.
typedef struct {
  const int8_t *atoms;     // [count / 16][16 runs of four samples][16 atoms][4]
  const int32_t *offsets;  // cancel the 64 that is added to each sample of the query
  const uint8_t *prices[2];
  int32_t weight;
  size_t count, margin;  // `margin` rows at the top and bottom of each atom are zeros
} AtomList;
enum { INDEX_MASK = 1023 };  // the low bits of a score hold the atom's index, inverted

#if ISA_AVX512
#include "layered/simd/avx512.h"
#elif ISA_AVX2
#include "layered/simd/avx2.h"
#elif ISA_NEON
#include "layered/simd/neon.h"
#else
#include "layered/simd/plain.h"
#endif

INLINE Vector clamp(Vector v, Vector limit) { return minimum(maximum(v, -limit), limit); }
