// See ../vector.h. For the instruction sets that have no fast masked loads and stores.
#pragma once

INLINE Ints load_first(const int32_t *from, int count) {
  if (count >= LANES) return load(from);
  Ints v = {0};
  for (int lane = 0; lane < count; lane++) v[lane] = from[lane];
  return v;
}

INLINE void store_first(int32_t *to, Ints v, int count) {
  if (count >= LANES) store(to, v);
  else
    for (int lane = 0; lane < count; lane++) to[lane] = v[lane];
}

INLINE void spill(Uints x, Ints mask, uint16_t **words) {
  for (int lane = LANES - 1; lane >= 0; lane--) {
    (*words)[-1] = (uint16_t)x[lane];
    *words += mask[lane];
  }
}
