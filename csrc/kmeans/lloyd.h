// Lloyd's two steps. Assignment takes a tile of points at a time, so that each centre is loaded once for all.
#pragma once
#include "search.h"

enum { TILE = 8, BINS = 128 };

// Points that wait for a search, and the lengths that their nearest centres can have.
typedef struct {
  int64_t indices[TILE];
  int count;
  float low, high;
} Tile;

INLINE void score_groups(const Search *s, const Coordinate *const *points, int first, int count, Lanes *least,
                         Lanes *least_labels) {
  const Coordinate *pairs = group_pairs(s, first);
  size_t length = 2 * (size_t)s->pairs;
  Lanes products[TILE_GROUPS][TILE] = {0}, labels;
  for (size_t at = 0; at < length; at += 2)
#pragma GCC unroll 8
    for (int i = 0; i < TILE; i++)
#pragma GCC unroll 4
      for (int g = 0; g < count; g++)
        add_products(&products[g][i], pairs + (g * length + at) * LANES, points[i] + at);
#pragma GCC unroll 4
  for (int g = 0; g < count; g++) {
    number_lanes(&labels, first + g);
#pragma GCC unroll 8
    for (int i = 0; i < TILE; i++) {
      Lanes scores =
          ((const Lanes *)s->biases)[first + g] - products[g][i];  // the distances, less a constant
      keep_least(&least[i], &least_labels[i], &scores, &labels);
    }
  }
}

static void assign_tile(const Search *s, Tile *tile, Run run, int32_t *labels) {
  const Coordinate *points[TILE];
  Lanes least[TILE], least_labels[TILE];
  for (int i = 0; i < TILE; i++) {
    points[i] = point_at(s, tile->indices[i < tile->count ? i : 0]);
    least[i] = least_labels[i] = (Lanes){0} + FAR;
  }
  int group = run.first;
  for (; group + TILE_GROUPS <= run.stop; group += TILE_GROUPS)
    score_groups(s, points, group, TILE_GROUPS, least, least_labels);
  for (; group < run.stop; group++) score_groups(s, points, group, 1, least, least_labels);
  for (int i = 0; i < tile->count; i++) labels[tile->indices[i]] = winner(&least[i], &least_labels[i]);
  tile->count = 0;
}

static void assign_within_bounds(const Search *s, Tile *tile, int32_t *labels) {
  assign_tile(s, tile, groups_in_reach(s, tile->low, tile->high, 0, 0), labels);
}

// Eight bins an octave, so that the points of a tile need much the same groups.
INLINE int bin_of(float length) {
  uint32_t bits;
  memcpy(&bits, &length, sizeof bits);
  return (bits >> 20) % BINS;
}

void SIZED(kmeans_assign)(const void *state, int64_t start, int64_t stop, const int32_t *hints,
                          int32_t *labels) {
  const Search *s = state;
  Tile tiles[BINS] = {0};
  int beyond_cache = s->count * s->dimensions > 1 << 21;
  if (s->groups * (s->pairs + 2) <= 200) {  // the bound would cost more than it saves
    for (int64_t index = start; index < stop; index++) {
      if (beyond_cache) prefetch(s->cloud.values, index + AHEAD, s->dimensions);
      tiles->indices[tiles->count++] = index;
      if (tiles->count == TILE || index + 1 == stop) assign_tile(s, tiles, (Run){0, s->groups}, labels);
    }
    return;
  }
  for (int64_t index = start; index < stop; index++) {
    if (beyond_cache) prefetch(s->cloud.values, index + AHEAD, s->dimensions);
    float length = sqrtf((float)distance_from_origin(s, index));
    float radius = sqrtf((float)distance_to(s, index, hints[index]) + 1) * SAFETY;
    Tile *tile = &tiles[bin_of(length + radius)];
    tile->low = min_float(tile->count ? tile->low : INFINITY, length - radius);
    tile->high = max_float(tile->count ? tile->high : 0, length + radius);
    tile->indices[tile->count++] = index;
    if (tile->count == TILE) assign_within_bounds(s, tile, labels);
  }
  for (int bin = 0; bin < BINS; bin++)
    if (tiles[bin].count) assign_within_bounds(s, &tiles[bin], labels);
}

int64_t SIZED(kmeans_move)(const Coordinate *values, int dimensions, int64_t start, int64_t stop,
                           const int32_t *before, const int32_t *after, double *sums, int64_t *counts) {
  int64_t moved = 0, list[RUN];
  for (int64_t first = start; first < stop; first += RUN) {
    int listed = 0;
    for (int64_t index = first; index < stop && index < first + RUN; index++)
      list[listed] = index, listed += !before || before[index] != after[index];
    for (int i = 0; i < listed; i++) prefetch(values, list[i], dimensions);
    for (int i = 0; i < listed; i++) {
      const Coordinate *point = values + list[i] * dimensions;
      if (before) add_point(point, dimensions, -1, before[list[i]], sums, counts);
      add_point(point, dimensions, 1, after[list[i]], sums, counts);
    }
    moved += listed;
  }
  return moved;
}
