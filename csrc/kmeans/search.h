// The centres, laid out for searching, and the bound that rules most of them out.
//
// A group is LANES consecutive centres. A point is at least as far from a centre as their lengths differ,
// and centres come in order of length, so only a run of groups can hold the nearest.
#pragma once
#include <math.h>

typedef Real RealLanes __attribute__((vector_size(sizeof(Lanes))));

enum { AHEAD = 24, RUN = 1024 };  // points

#define FAR ((Distance)1 << DISTANCE_BITS)  // beyond every distance
#define SAFETY 1.00001f                     // covers the rounding of the bounds, which are floats

typedef struct {
  const Coordinate *values, *tail;
  int64_t tail_start;
} Cloud;

INLINE const Coordinate *point_in(Cloud cloud, int64_t index, int dimensions) {
  return index < cloud.tail_start ? cloud.values + index * dimensions
                                  : cloud.tail + (index - cloud.tail_start) * dimensions;
}

typedef struct {
  Cloud cloud;
  const int64_t *squares;
  double *sums;
  int64_t *counts;
  int64_t count, clock;  // the clock counts visits to points
  int clusters, dimensions, fraction_bits, groups, pairs, stride;
  Coordinate *rows;   // [cluster][stride], padded with zeros
  Coordinate *panel;  // [group][pair of dimensions][lane][2]
  Distance *biases;   // a centre's distance from the origin
  Real *join_weights, *leave_weights;
  Real *estimates;  // of what the point in hand would cost each cluster
  float doubt;      // how far the rounding of two centres can move the roots of their costs apart
  int64_t *changed_at;
  float *shortest, *longest, *lightest;  // bounds on each group's lengths and join weights
} Search;

INLINE void *take_aligned(uintptr_t *next, size_t size) {
  uintptr_t start = (*next + 63) / 64 * 64;
  *next = start + size;
  return (void *)start;
}

// Places the arrays from address `next` on, and gives the address after them.
static uintptr_t lay_out(Search *s, int clusters, int dimensions, uintptr_t next) {
  s->clusters = clusters, s->dimensions = dimensions;
  s->groups = (clusters + LANES - 1) / LANES, s->pairs = (dimensions + 1) / 2;
  s->stride = dimensions <= 4 ? 4 : (dimensions + 31) / 32 * 32;
  size_t padded = (size_t)s->groups * LANES;
  s->rows = take_aligned(&next, padded * s->stride * sizeof(Coordinate));
  s->panel = take_aligned(&next, padded * s->pairs * 2 * sizeof(Coordinate));
  s->biases = take_aligned(&next, padded * sizeof(Distance));
  s->join_weights = take_aligned(&next, padded * sizeof(Real));
  s->leave_weights = take_aligned(&next, padded * sizeof(Real));
  s->estimates = take_aligned(&next, padded * sizeof(Real));
  s->changed_at = take_aligned(&next, padded * sizeof(int64_t));
  s->shortest = take_aligned(&next, s->groups * sizeof(float));
  s->longest = take_aligned(&next, s->groups * sizeof(float));
  s->lightest = take_aligned(&next, s->groups * sizeof(float));
  return next;
}

INLINE float min_float(float a, float b) { return a < b ? a : b; }
INLINE float max_float(float a, float b) { return a > b ? a : b; }

INLINE int64_t squared_length(const Coordinate *values, int dimensions) {
  int64_t sum = 0;
  for (int i = 0; i < dimensions; i++) sum += (Distance)values[i] * values[i];
  return sum;
}

// Derives all else about a cluster from its row and its count. A group's bounds only ever widen.
static void publish(Search *s, int cluster) {
  const Coordinate *row = s->rows + (size_t)cluster * s->stride;
  int group = cluster / LANES, pairs = s->pairs;
  Coordinate *column = s->panel + ((size_t)group * pairs * LANES + cluster % LANES) * 2;
  for (int pair = 0; pair < pairs; pair++) memcpy(column + pair * LANES * 2, row + 2 * pair, 2 * sizeof *row);
  Distance bias = s->biases[cluster] = (Distance)(squared_length(row, s->stride) >> (s->fraction_bits + 1));
  double count = (double)s->counts[cluster];
  s->join_weights[cluster] = (Real)(count / (count + 1));
  s->leave_weights[cluster] = count > 1 ? (Real)(count / (count - 1)) : 0;
  s->changed_at[cluster] = s->clock;
  s->shortest[group] = min_float(s->shortest[group], sqrtf((float)bias) / SAFETY);
  s->longest[group] = max_float(s->longest[group], sqrtf((float)bias + 1) * SAFETY);
  s->lightest[group] = min_float(s->lightest[group], (float)s->join_weights[cluster]);
}

int64_t SIZED(kmeans_state_size)(int clusters, int dimensions) {
  Search s;
  return (int64_t)lay_out(&s, clusters, dimensions, sizeof s) + 64;
}

void SIZED(kmeans_start)(const Coordinate *values, const Coordinate *tail, int64_t tail_start, int64_t count,
                         const int64_t *squares, int fraction_bits, const Coordinate *centres, int clusters,
                         int dimensions, double *sums, int64_t *counts, void *state) {
  Search *s = state;
  *s = (Search){{values, tail, tail_start}, squares, sums, counts, count, .fraction_bits = fraction_bits};
  lay_out(s, clusters, dimensions, (uintptr_t)(s + 1));
  // Each coordinate is off by at most half a step, and the weights' roots are at most 1 and 1.42.
  s->doubt = 2.5f * 0.5f * sqrtf((float)dimensions / (float)(2 << fraction_bits));
  for (int group = 0; group < s->groups; group++) s->shortest[group] = s->lightest[group] = INFINITY;
  for (int cluster = 0; cluster < clusters; cluster++) {
    memcpy(s->rows + (size_t)cluster * s->stride, centres + (size_t)cluster * dimensions,
           dimensions * sizeof *centres);
    publish(s, cluster);
  }
  for (int spare = clusters; spare < s->groups * LANES; spare++)
    s->biases[spare] = FAR, s->join_weights[spare] = 2;
}

INLINE const Coordinate *point_at(const Search *s, int64_t index) {
  return point_in(s->cloud, index, s->dimensions);
}

// Asks for the start of a point, which need not exist. A tile reads its points side by side, and other
// loops skip points, so the processor does not foresee these loads.
INLINE void prefetch(const Coordinate *values, int64_t index, int dimensions) {
  uintptr_t size = dimensions * sizeof *values, start = (uintptr_t)values + (uintptr_t)index * size;
  for (uintptr_t offset = 0; offset < size && offset < 256; offset += 64)
    __builtin_prefetch((void *)(start + offset));
}

INLINE Distance distance_from_origin(const Search *s, int64_t index) {
  return (Distance)(s->squares[index] << (s->fraction_bits - 1));
}

// Colours are too short for a vector to pay.
INLINE Distance product(const Coordinate *point, const Coordinate *centre, int dimensions) {
  if (dimensions > 4) return dot(point, centre, dimensions);
  Distance sum = 0;
  for (int i = 0; i < 3; i++) sum += (Distance)point[i] * centre[i];
  return dimensions == 4 ? sum + (Distance)point[3] * centre[3] : sum;
}

INLINE Distance distance_to(const Search *s, int64_t index, int cluster) {
  return s->biases[cluster] -
         product(point_at(s, index), s->rows + (size_t)cluster * s->stride, s->dimensions) +
         distance_from_origin(s, index);
}

typedef struct {
  int first, stop;
} Run;

// The groups that may hold a length from `low` to `high`, or miss that range at a weighted cost under `cost`.
INLINE Run groups_in_reach(const Search *s, float low, float high, float cost, int weighted) {
  int first = s->groups, stop = 0, groups = s->groups;
  for (int group = 0; group < groups; group++) {
    float above = s->shortest[group] - high, below = low - s->longest[group];
    float gap = above > below ? above : below;
    int missed = -((weighted ? gap * fabsf(gap) * s->lightest[group] : gap) > cost);
    first = min_int(first, group | (missed & INT32_MAX));
    stop = max_int(stop, (group + 1) & ~missed);
  }
  return (Run){first, stop};
}

INLINE void number_lanes(Lanes *labels, int group) {
  static const _Alignas(64) Distance counting[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  *labels = *(const Lanes *)counting + group * LANES;
}

INLINE const Coordinate *group_pairs(const Search *s, int group) {
  return s->panel + (size_t)group * s->pairs * LANES * 2;
}

INLINE void add_point(const Coordinate *point, int dimensions, int sign, int cluster, double *sums,
                      int64_t *counts) {
  for (int i = 0; i < dimensions; i++) sums[(size_t)cluster * dimensions + i] += sign * point[i];
  counts[cluster] += sign;
}
