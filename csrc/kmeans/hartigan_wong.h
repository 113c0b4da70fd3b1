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

// Swaps a point's label and runner-up, if that pays by the unrounded means too.
static int move_point(Search *s, int64_t index, int32_t *label, int32_t *runner_up) {
  const Coordinate *point = point_at(s, index);
  int home = *label, other = *runner_up, dimensions = s->dimensions;
  double at_home = (double)s->counts[home], at_other = (double)s->counts[other], saving = 0, cost = 0;
  for (int i = 0; i < dimensions; i++) {
    double from_home = at_home * point[i] - s->sums[(size_t)home * dimensions + i];
    double from_other = at_other * point[i] - s->sums[(size_t)other * dimensions + i];
    saving += from_home * from_home, cost += from_other * from_other;
  }
  if (cost / (at_other * (at_other + 1)) * (1 + 0x1p-32) >= saving / (at_home * (at_home - 1))) return 0;
  add_point(point, dimensions, -1, home, s->sums, s->counts);
  add_point(point, dimensions, 1, other, s->sums, s->counts);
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
  return cost_of_joining(s, index, *runner_up) < saving && move_point(s, index, label, runner_up);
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
  }
}

INLINE int cheapest_other(const Search *s, int64_t index, int home, int runner_up) {
  Run run = {0, s->groups};
  if (s->groups > 4 && s->groups * (s->pairs + 2) > 100) {  // or else the bound would cost more than it saves
    float length = sqrtf((float)distance_from_origin(s, index));
    run = groups_in_reach(s, length, length, ((float)cost_of_joining(s, index, runner_up) + 1) * SAFETY, 1);
  }
  Lanes least = (Lanes){0} + LARGEST_KEY, least_labels = {0};
  int group = run.first;
  for (; group + 2 < run.stop && group + 4 <= s->groups; group += 4)
    weigh_groups(s, index, home, group, 4, &least, &least_labels);
  for (; group + 1 < run.stop; group += 2) weigh_groups(s, index, home, group, 2, &least, &least_labels);
  if (group < run.stop) weigh_groups(s, index, home, group, 1, &least, &least_labels);
  return winner(&least, &least_labels);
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
