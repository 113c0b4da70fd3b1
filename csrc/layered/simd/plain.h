// The vector operations in plain C. The other files here must give the same results.
#pragma once

#define EACH_LANE(value)                          \
  Vector v;                                       \
  for (int i = 0; i < LANES; i++) v[i] = (value); \
  return v

// `factor` is never -32768.
INLINE Vector scale(Vector a, Vector factor) { EACH_LANE(scale_one(a[i], factor[i])); }
INLINE Vector minimum(Vector a, Vector b) { EACH_LANE(a[i] < b[i] ? a[i] : b[i]); }
INLINE Vector maximum(Vector a, Vector b) { EACH_LANE(a[i] > b[i] ? a[i] : b[i]); }

INLINE Vector load_bytes(const int8_t *from) {
  int8_t bytes __attribute__((vector_size(LANES)));
  memcpy(&bytes, from, sizeof bytes);
  return __builtin_convertvector(bytes, Vector);
}

INLINE Vector weigh_pairs(const int8_t *from, int even, int odd) {
  EACH_LANE(even * from[2 * i] + odd * from[2 * i + 1]);
}
INLINE Vector even_lanes(Vector a, Vector b) { EACH_LANE(2 * i < LANES ? a[2 * i % LANES] : b[2 * i % LANES]); }

INLINE uint32_t positive_lanes(Vector v) {
  uint32_t bits = 0;
  for (int i = 0; i < LANES; i++) bits |= (uint32_t)(v[i] > 0) << i;
  return bits;
}

// The index of the first value that is above `limit`. There is one.
INLINE size_t first_above(const uint16_t values[16], int limit) {
  size_t index = 0;
  while (values[index] <= limit) index++;
  return index;
}

// Stores the lanes whose bits are set, one after another. It may write a whole vector.
INLINE void store_selected(int16_t *to, Vector v, uint32_t lanes) {
  for (int i = 0; i < LANES; to += lanes >> i++ & 1) *to = v[i];
}

INLINE void store_interleaved(int16_t *to, Vector even, Vector odd) {
  for (int i = 0; i < LANES; i++) to[2 * i] = even[i], to[2 * i + 1] = odd[i];
}

INLINE void store_bytes(uint8_t *to, Vector v) {
  for (int i = 0; i < LANES; i++) to[i] = clamp_int(v[i], 0, 255);
}

INLINE void store_rgb(uint8_t *to, const Vector rgb[3]) {
  for (int i = 0; i < LANES; i++)
    for (int c = 0; c < 3; c++) to[3 * i + c] = clamp_int(rgb[c][i], 0, 255);
}

// VECTOR_ROWS rows of a patch.
INLINE Vector load_rows(const int16_t *from, ptrdiff_t stride) { return load(from); }
INLINE void store_rows(int16_t *to, ptrdiff_t stride, Vector v) { store(to, v); }

INLINE int32_t dot(const Vector *a, const Vector *b, int vectors) {
  int32_t sum = 0;
  for (int k = 0; k < vectors; k++)
    for (int i = 0; i < LANES; i++) sum += a[k][i] * b[k][i];
  return sum;
}

// The sum of squares of each 4x4 block in four rows.
INLINE void store_block_energies(int32_t *to, const Vector rows[4]) {
  int32_t sums[LANES] = {0};
  for (int y = 0; y < 4; y++)
    for (int i = 0; i < LANES; i++) sums[i] += rows[y][i] * rows[y][i];
  for (int i = 0; i < LANES; i += 4) to[i / 4] = sums[i] + sums[i + 1] + sums[i + 2] + sums[i + 3];
}

// `to` may be `from`.
INLINE void permute_bytes(uint8_t to[64], const uint8_t from[64], const uint8_t order[64]) {
  uint8_t bytes[64];
  memcpy(bytes, from, sizeof bytes);
  for (int i = 0; i < 64; i++) to[i] = bytes[order[i]];
}

// The query's samples are under 128, and each product with its offset fits in 16 bits.
INLINE int32_t best_score(const uint8_t query[64], AtomList list) {
  int32_t best = INT32_MIN;
  for (size_t first = 0; first < list.count; first += 16) {
    uint16_t sums[64] = {0};
    for (size_t run = 2 * list.margin; run < 16 - 2 * list.margin; run++) {
      const int8_t *atoms = list.atoms + 64 * (first + run);
      const uint8_t *q = query + 4 * run;
      Vector samples = {q[0], q[1], q[2], q[3], q[0], q[1], q[2], q[3]};
      for (size_t i = 0; i < 64; i += LANES) {
        int16_t *sum = (int16_t *)sums + i;
        store(sum, add(load(sum), load_bytes(atoms + i) * samples));
      }
    }
    for (size_t i = first; i < first + 16; i++) {
      const uint16_t *sum = sums + 4 * (i - first);
      int32_t product = (int16_t)(list.offsets[i] + sum[0] + sum[1] + sum[2] + sum[3]), score = product * product;
      if (list.prices[0]) score -= list.weight * (list.prices[0][i] + list.prices[1][i]);
      best = max_int(best, (score | INDEX_MASK) - (int)i);
    }
  }
  return best;
}
