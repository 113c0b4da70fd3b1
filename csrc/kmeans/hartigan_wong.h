// Hartigan and Wong's two stages. Both move one point at a time, and its two centres with it.
#pragma once
#include "search.h"

#define LARGEST_KEY ((Distance)(UINT64_MAX >> (65 - 8 * sizeof(Distance))))

static void recentre(Search *s, int cluster) {
  const double rounder = 0x1.8p52;  // adding it leaves no fraction bits
  const double *sums = s->sums + (size_t)cluster * s->dimensions;
  double scale = (1 << s->fraction_bits) / (double)s->counts[cluster];
  Coordinate *row = s->rows + (size_t)cluster * s->stride;
  for (int i = 0, count = s->dimensions; i < count; i++)
    row[i] = (Coordinate)(sums[i] * scale + rounder - rounder);
  publish(s, cluster);
}

// How much the objective changes as a point joins (`step` 1) or leaves (-1) a cluster, by the unrounded mean.
INLINE double exact_cost(const Search *s, int64_t index, int cluster, int step) {
  const Coordinate *point = point_at(s, index);
  const double *sums = s->sums + (size_t)cluster * s->dimensions;
  double count = (double)s->counts[cluster], total = 0;
  for (int i = 0; i < s->dimensions; i++)
    total += (count * point[i] - sums[i]) * (count * point[i] - sums[i]);
  return total / (count * (count + step));
}

// Costs are first estimated from the rounded centres. One that is estimated above this is truly above `cost`.
INLINE Real surely_above(const Search *s, Real cost) {
  float root = sqrtf((float)cost + 2) + s->doubt;
  return root * root * SAFETY;
}

// Swaps a point's label and runner-up, if that lowers the objective.
static int move_point(Search *s, int64_t index, int32_t *label, int32_t *runner_up) {
  int home = *label, other = *runner_up;
  if (s->counts[home] == 1 ||
      exact_cost(s, index, other, 1) * (1 + 0x1p-32) >= exact_cost(s, index, home, -1))
    return 0;
  add_point(point_at(s, index), s->dimensions, -1, home, s->sums, s->counts);
  add_point(point_at(s, index), s->dimensions, 1, other, s->sums, s->counts);
  recentre(s, home);
  recentre(s, other);
  *label = other, *runner_up = home;
  return 1;
}

INLINE Real cost_of_joining(const Search *s, int64_t index, int cluster) {
  return (Real)distance_to(s, index, cluster) * s->join_weights[cluster];
}

INLINE int offer(Search *s, int64_t index, int32_t *label, int32_t *runner_up) {
  Real saving = (Real)distance_to(s, index, *label) * s->leave_weights[*label];
  return cost_of_joining(s, index, *runner_up) <= surely_above(s, saving) &&
         move_point(s, index, label, runner_up);
}

// Weighs `count` groups at once, because one chain of sums would leave the multipliers waiting.
INLINE void weigh_groups(const Search *s, int64_t index, int home, int first, int count, Lanes *least,
                         Lanes *least_labels) {
  const Coordinate *point = point_at(s, index), *pairs = group_pairs(s, first);
  size_t length = 2 * (size_t)s->pairs;
  Lanes products[4] = {0}, labels;
  for (size_t at = 0; at < length; at += 2)
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) add_products(&products[i], pairs + (i * length + at) * LANES, point + at);
#pragma GCC unroll 4
  for (int i = 0; i < count; i++) {
    Lanes distances = ((const Lanes *)s->biases)[first + i] - products[i] + distance_from_origin(s, index);
    RealLanes costs =
        __builtin_convertvector(distances, RealLanes) * ((const RealLanes *)s->join_weights)[first + i];
    number_lanes(&labels, first + i);
    // Floats that are not negative sort as their bits do.
    Lanes keys = (Lanes)costs | ((labels == home) & LARGEST_KEY);
    keep_least(least, least_labels, &keys, &labels);
    ((RealLanes *)s->estimates)[first + i] = costs;
  }
}

// The cluster with the least estimate, unless others come so close that exact costs must decide.
INLINE int settle(const Search *s, int64_t index, int home, int best, Run run) {
  Real limit = surely_above(s, s->estimates[best]);
  s->estimates[home] = INFINITY;
  int close = 0, stop = min_int(run.stop * LANES, s->clusters);
  for (int cluster = run.first * LANES; cluster < run.stop * LANES; cluster++)
    close += s->estimates[cluster] <= limit;
  if (close == 1) return best;
  double least = INFINITY;
  for (int cluster = run.first * LANES; close && cluster < stop; cluster++)
    if (s->estimates[cluster] <= limit) {
      double cost = exact_cost(s, index, cluster, 1);
      if (cost < least) least = cost, best = cluster;
      close--;
    }
  return best;
}

INLINE int cheapest_other(const Search *s, int64_t index, int home, int runner_up) {
  Run run = {0, s->groups};
  if (s->groups > 4 && s->groups * (s->pairs + 2) > 100) {  // or else the bound would cost more than it saves
    float length = sqrtf((float)distance_from_origin(s, index));
    run = groups_in_reach(s, length, length, (float)surely_above(s, cost_of_joining(s, index, runner_up)) + 1,
                          1);
  }
  Lanes least = (Lanes){0} + LARGEST_KEY, least_labels = {0};
  int group = run.first;
  for (; group + 2 < run.stop && group + 4 <= s->groups; group += 4)
    weigh_groups(s, index, home, group, 4, &least, &least_labels);
  for (; group + 1 < run.stop; group += 2) weigh_groups(s, index, home, group, 2, &least, &least_labels);
  if (group < run.stop) weigh_groups(s, index, home, group, 1, &least, &least_labels);
  return settle(s, index, home, winner(&least, &least_labels), run);
}

int64_t SIZED(kmeans_optimal_transfer)(void *state, int64_t start, int64_t stop, int32_t *labels,
                                       int32_t *runners_up) {
  Search *s = state;
  int64_t moves = 0;
  for (int64_t index = start; index < stop; index++, s->clock++) {
    runners_up[index] = cheapest_other(s, index, labels[index], runners_up[index]);
    moves += offer(s, index, &labels[index], &runners_up[index]);
  }
  return moves;
}

int64_t SIZED(kmeans_quick_transfer)(void *state, int64_t start, int64_t stop, int32_t *labels,
                                     int32_t *runners_up) {
  Search *s = state;
  int64_t moves = 0;
  for (int64_t index = start; index < stop; index++, s->clock++) {
    int64_t last_visit = s->clock - s->count;  // the answer stands until one of the two clusters changes
    if (s->changed_at[labels[index]] >= last_visit || s->changed_at[runners_up[index]] >= last_visit)
      moves += offer(s, index, &labels[index], &runners_up[index]);
  }
  return moves;
}
