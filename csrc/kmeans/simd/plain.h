// The vector steps of k-means in portable C. The other files here do the same with intrinsics.
#pragma once

#if defined(ISA_AVX512)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
enum { TILE_GROUPS = 1 };  // groups of centres whose sums fit in the registers together
typedef Distance Lanes __attribute__((vector_size(LANES * sizeof(Distance))));

// Adds to each lane the product of a point's next two coordinates with that lane's two in `pairs`.
INLINE void add_products(Lanes *sums, const Coordinate *pairs, const Coordinate *point) {
  for (int lane = 0; lane < LANES; lane++)
    (*sums)[lane] += (Distance)pairs[2 * lane] * point[0] + (Distance)pairs[2 * lane + 1] * point[1];
}

// In each lane where `values` is below `least`, takes it and its label.
INLINE void keep_least(Lanes *least, Lanes *least_labels, const Lanes *values, const Lanes *labels) {
  Lanes below = *values < *least;
  *least = (*values & below) | (*least & ~below);
  *least_labels = (*labels & below) | (*least_labels & ~below);
}

// The lowest label among the lanes that hold the least value.
INLINE int winner(const Lanes *values, const Lanes *labels) {
  int best = 0;
  for (int lane = 1; lane < LANES; lane++)
    if ((*values)[lane] < (*values)[best] ||
        ((*values)[lane] == (*values)[best] && (*labels)[lane] < (*labels)[best]))
      best = lane;
  return (int)(*labels)[best];
}

// May read on to the next multiple of 32 coordinates, where `centre` holds zeros.
INLINE Distance dot(const Coordinate *point, const Coordinate *centre, int dimensions) {
  Distance sum = 0;
  for (int i = 0; i < (dimensions + 7) / 8 * 8; i++) sum += (Distance)point[i] * centre[i];
  return sum;
}
