// Clauses 6.5 to 6.7: the waves of a tile, and each sample's context and prediction.
// No pixel of a wave depends on another, so a wave is worked on a vector at a time. The lanes past its end
// hold values that are in range but mean nothing.
#pragma once
#include <stdlib.h>

#include "vector.h"

enum { PRECISION = 12, CONTEXTS = 32, TOKENS = 64, MAX_STATES = 64 };
enum { LINEAR = 2, MEDIAN = 3 };
enum { N, W, NW, NE, WW, NN, NEIGHBOURS };
enum { MAX_WAVE = 768 };  // a tile of 2^20 pixels has waves of at most 724; the rest is for whole vectors
enum { MARGIN = 16, KEPT_WAVES = 5 };

typedef struct {
  int first, count;  // its top row, and its pixels
} Wave;

// One plane of one wave. Two places before and after each run repeat its ends, for the edges of the tile.
typedef struct {
  int32_t samples[MARGIN + MAX_WAVE], folded[MARGIN + MAX_WAVE];
} Run;

typedef struct {
  Run runs[KEPT_WAVES][3];
  int32_t context[MAX_WAVE], prediction[MAX_WAVE], negate[MAX_WAVE];  // `negate` is 0 or -1
  int32_t weights[3][3][6];
  int rows, columns, planes, depth, mode;
  Wave wave;
  Run *here;                     // the wave's planes
  const Run *near[NEIGHBOURS];   // the planes of the wave that holds each neighbour
  int offset[NEIGHBOURS];        // and where in them the first pixel's neighbour is
} Model;

INLINE int wave_count(int rows, int columns) { return columns + 2 * rows - 2; }

INLINE Wave wave_at(int wave, int rows, int columns) {
  int first = max_int(0, (wave - columns + 2) >> 1);
  return (Wave){first, min_int(rows - 1, wave >> 1) + 1 - first};
}

INLINE Model *new_model(int rows, int columns, int planes, int depth, int mode, const int8_t *weights) {
  Model *model = aligned_alloc(64, (sizeof(Model) + 63) / 64 * 64);
  if (!model) return NULL;
  memset(model, 0, sizeof(Model));
  for (int i = 0; i < planes * planes * 6; i++) model->weights[i / 6 / planes][i / 6 % planes][i % 6] = weights[i];
  model->rows = rows, model->columns = columns, model->planes = planes, model->depth = depth, model->mode = mode;
  return model;
}

INLINE void begin_wave(Model *model, int wave) {
  static const int up[NEIGHBOURS] = {1, 0, 1, 1, 0, 2}, left[NEIGHBOURS] = {0, 1, 1, -1, 2, 0};
  model->wave = wave_at(wave, model->rows, model->columns);
  model->here = model->runs[wave % KEPT_WAVES];
  for (int k = 0; k < NEIGHBOURS; k++) {
    int earlier = wave - 2 * up[k] - left[k];
    model->near[k] = model->runs[(earlier + KEPT_WAVES) % KEPT_WAVES];
    model->offset[k] = MARGIN + model->wave.first - up[k] - wave_at(earlier, model->rows, model->columns).first;
  }
}

INLINE void repeat_ends(int32_t *run, int count) {
  int32_t first = count ? run[0] : 0, last = count ? run[count - 1] : 0;
  run[-2] = run[-1] = first;
  run[count] = run[count + 1] = last;
}

INLINE void end_run(Model *model, int plane) {
  repeat_ends(model->here[plane].samples + MARGIN, model->wave.count);
  repeat_ends(model->here[plane].folded + MARGIN, model->wave.count);
}

// The first byte of the wave's first pixel. Each further pixel is a row down and two to the left.
INLINE uint8_t *wave_start(const Model *model, uint8_t *tile, int64_t stride, int wave, int pixel_size) {
  return tile + model->wave.first * stride + (wave - 2 * model->wave.first) * pixel_size;
}

INLINE int channel_of(int plane, int planes) { return planes == 3 && plane < 2 ? 1 - plane : plane; }

// Fills context, prediction and negate. `plane` and `mode` are constants, so that the inner loops unroll.
INLINE void predict_as(Model *model, const int plane, const int mode) {
  const int32_t *near[NEIGHBOURS], *here = model->here->samples + MARGIN;
  for (int k = 0; k < NEIGHBOURS; k++) near[k] = model->near[k]->samples + model->offset[k];
  const int count = model->wave.count, peak = (1 << model->depth) - 1;
#define SAMPLES(run, plane) load((const int32_t *)((const char *)(run) + (plane) * sizeof(Run)) + i)
#define FOLDED(run, plane) SAMPLES((const char *)(run) + offsetof(Run, folded), plane)
  for (int i = 0; i < count; i += LANES) {
    Ints activity = FOLDED(near[N], plane) + FOLDED(near[W], plane);
    if (plane) activity += FOLDED(here, plane - 1);
    activity += activity;
    for (int k = NW; k < NEIGHBOURS; k++) activity += FOLDED(near[k], plane);
    Ints context = minimum(logarithm(activity + 1, 1), splat(CONTEXTS - 1));

    Ints prediction, negate = {0};
    if (mode == LINEAR) {
      Ints total = splat(32);
      for (int source = 0; source <= plane; source++) {
        const int32_t *weights = model->weights[plane][source];
        Ints north = SAMPLES(near[N], source);
        for (int k = W; k < NEIGHBOURS; k++) total += weights[k - W] * (SAMPLES(near[k], source) - north);
        if (source < plane) total += weights[5] * (SAMPLES(here, source) - north);
      }
      prediction = minimum(maximum(SAMPLES(near[N], plane) + (total >> 6), splat(0)), splat(peak));
      negate = -(total >> 5 & 1);
    } else {
      Ints v[3];
      for (int k = N; k <= NW; k++) v[k] = SAMPLES(near[k], plane) - (plane ? SAMPLES(near[k], plane - 1) : splat(0));
      prediction = minimum(maximum(v[N] + v[W] - v[NW], minimum(v[N], v[W])), maximum(v[N], v[W]));
      if (plane) prediction += SAMPLES(here, plane - 1);
    }
    store(model->context + i, context);
    store(model->prediction + i, prediction);
    store(model->negate + i, negate);
  }
#undef SAMPLES
#undef FOLDED
}

INLINE void predict_plane(Model *model, const int plane) {
  if (model->mode == LINEAR) predict_as(model, plane, LINEAR);
  else predict_as(model, plane, MEDIAN);
}

INLINE void predict(Model *model, int plane) {
  if (plane == 0) predict_plane(model, 0);
  else if (plane == 1) predict_plane(model, 1);
  else predict_plane(model, 2);
}

// Calls a function with two more arguments, as constants: the planes, and the bytes in a sample.
#define FOR_PIXEL_FORMAT(function, model, ...)                                                        \
  (model->depth == 8 ? (model->planes == 1 ? function(model, __VA_ARGS__, 1, 1) : function(model, __VA_ARGS__, 3, 1)) \
                     : (model->planes == 1 ? function(model, __VA_ARGS__, 1, 2) : function(model, __VA_ARGS__, 3, 2)))
