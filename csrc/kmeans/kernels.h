// The loops of k-means, for 16-bit and for 32-bit points. bkmref/kernels/reference/kmeans.py defines the
// results. `state` is kmeans_state_size zero bytes, which kmeans_start fills in. `tail` is a copy of the
// points from `tail_start` on, with 32 coordinates more, because vector loads run past the end of a point.
#pragma once
#include "common.h"

void KERNEL(kmeans_squares_16)(const int16_t *values, int64_t count, int dimensions, int64_t *squares);
int64_t KERNEL(kmeans_move_16)(const int16_t *values, int dimensions, int64_t start, int64_t stop,
                               const int32_t *before, const int32_t *after, double *sums, int64_t *counts);
void KERNEL(kmeans_approach_16)(const int16_t *values, const int16_t *tail, int64_t tail_start,
                                int dimensions, int64_t start, int64_t stop, const int64_t *squares,
                                const float *lengths, const int16_t *centre, int64_t seed, int64_t *distances,
                                int64_t *totals);
int64_t KERNEL(kmeans_state_size_16)(int clusters, int dimensions);
void KERNEL(kmeans_start_16)(const int16_t *values, const int16_t *tail, int64_t tail_start, int64_t count,
                             const int64_t *squares, int fraction_bits, const int16_t *centres, int clusters,
                             int dimensions, double *sums, int64_t *counts, void *state);
void KERNEL(kmeans_assign_16)(const void *state, int64_t start, int64_t stop, const int32_t *hints,
                              int32_t *labels);
int64_t KERNEL(kmeans_optimal_transfer_16)(void *state, int64_t start, int64_t stop, int32_t *labels,
                                           int32_t *runners_up);
int64_t KERNEL(kmeans_quick_transfer_16)(void *state, int64_t start, int64_t stop, int32_t *labels,
                                         int32_t *runners_up);

void KERNEL(kmeans_squares_32)(const int32_t *values, int64_t count, int dimensions, int64_t *squares);
int64_t KERNEL(kmeans_move_32)(const int32_t *values, int dimensions, int64_t start, int64_t stop,
                               const int32_t *before, const int32_t *after, double *sums, int64_t *counts);
void KERNEL(kmeans_approach_32)(const int32_t *values, const int32_t *tail, int64_t tail_start,
                                int dimensions, int64_t start, int64_t stop, const int64_t *squares,
                                const float *lengths, const int32_t *centre, int64_t seed, int64_t *distances,
                                int64_t *totals);
int64_t KERNEL(kmeans_state_size_32)(int clusters, int dimensions);
void KERNEL(kmeans_start_32)(const int32_t *values, const int32_t *tail, int64_t tail_start, int64_t count,
                             const int64_t *squares, int fraction_bits, const int32_t *centres, int clusters,
                             int dimensions, double *sums, int64_t *counts, void *state);
void KERNEL(kmeans_assign_32)(const void *state, int64_t start, int64_t stop, const int32_t *hints,
                              int32_t *labels);
int64_t KERNEL(kmeans_optimal_transfer_32)(void *state, int64_t start, int64_t stop, int32_t *labels,
                                           int32_t *runners_up);
int64_t KERNEL(kmeans_quick_transfer_32)(void *state, int64_t start, int64_t stop, int32_t *labels,
                                         int32_t *runners_up);
