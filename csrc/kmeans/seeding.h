// The loops that come before the first assignment.
#pragma once
#include "search.h"

void SIZED(kmeans_squares)(const Coordinate *values, int64_t count, int dimensions, int64_t *squares) {
  for (int64_t index = 0; index < count; index++)
    squares[index] = squared_length(values + index * dimensions, dimensions);
}

// Only points whose length is near enough to the seed's are measured. Listing them first spares a branch.
void SIZED(kmeans_approach)(const Coordinate *values, const Coordinate *tail, int64_t tail_start,
                            int dimensions, int64_t start, int64_t stop, const int64_t *squares,
                            const float *lengths, const Coordinate *centre, int64_t seed, int64_t *distances,
                            int64_t *totals) {
  float shortest = lengths[seed] / SAFETY, longest = lengths[seed] * SAFETY;
  for (int64_t first = start; first < stop; first += RUN) {
    int size = stop - first < RUN ? (int)(stop - first) : RUN, listed = 0;
    uint8_t near[RUN];
    uint16_t list[RUN];
    for (int i = 0; i < size; i++) {
      float gap = max_float(shortest - lengths[first + i], lengths[first + i] - longest);
      near[i] = gap * fabsf(gap) < (float)distances[first + i] * SAFETY;
    }
    for (int i = 0; i < size; i++) list[listed] = (uint16_t)i, listed += near[i];
    for (int i = 0; i < listed; i++) {
      int64_t index = first + list[i];
      if (dimensions > 4) prefetch(values, first + list[min_int(i + AHEAD, listed - 1)], dimensions);
      const Coordinate *point = point_in((Cloud){values, tail, tail_start}, index, dimensions);
      int64_t distance = squares[index] + squares[seed] - 2 * (int64_t)product(point, centre, dimensions);
      distances[index] = distance < distances[index] ? distance : distances[index];
    }
    int64_t total = 0;
    for (int i = 0; i < size; i++) total += distances[first + i];
    totals[first / RUN] = total;
  }
}
