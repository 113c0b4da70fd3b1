// See ../vector.h.
#pragma once

INLINE Ints minimum(Ints a, Ints b) { return choose(a < b, a, b); }
INLINE Ints maximum(Ints a, Ints b) { return choose(a > b, a, b); }
INLINE int any(Ints v) { return (v[0] | v[1] | v[2] | v[3]) != 0; }

INLINE Ints gather(const int32_t *table, Ints i) {
  return (Ints){table[i[0]], table[i[1]], table[i[2]], table[i[3]]};
}

INLINE Ints look_up(const int32_t *table, Ints i) { return gather(table, i); }

INLINE Uints refill(Uints x, const uint16_t **words) {
  Ints low = x >> 16 == 0;
  const uint16_t *a = *words, *b = a - low[0], *c = b - low[1], *d = c - low[2];
  *words = d - low[3];
  return (Uints)choose(low, (Ints)(x << 16) | (Ints){*a, *b, *c, *d}, (Ints)x);
}
