// Clause 6.6: the waves of a linear tile, and each sample's context and prediction.
// No pixel of a wave depends on another, so a wave is worked on a vector at a time. The lanes past its end
// hold values that are in range but mean nothing.
#pragma once
#include "tile.h"
#include "vector.h"

enum { MAX_STATES = 64 };
enum { MAX_WAVE = 768 };  // a tile of 2^20 pixels has waves of at most 724, and loops overrun by two vectors
enum { MARGIN = 16, KEPT_WAVES = 5 };

typedef struct {
  int first, count;  // its top row, and its pixels
} Wave;

// One plane of one wave. Two places before and after each run repeat its ends, for the edges of the tile.
typedef struct {
  int32_t samples[MARGIN + MAX_WAVE], numbers[MARGIN + MAX_WAVE];
} Run;

typedef struct {
  Run runs[KEPT_WAVES][3];
  int32_t context[MAX_WAVE], prediction[MAX_WAVE], negate[MAX_WAVE];  // `negate` is 0 or -1
  int32_t weights[3][18];
  int rows, columns, planes, depth;
  Wave wave;
  Run *here;                     // the wave's planes
  const Run *near[NEIGHBOURS];   // the planes of the wave that holds each neighbour
  int offset[NEIGHBOURS];        // and where in them the first pixel's neighbour is
} Model;

INLINE Ints token_bits(Ints token) { return ((token >> 2) - 2) & (token > 15); }

INLINE int wave_count(int rows, int columns) { return columns + 2 * rows - 2; }

INLINE Wave wave_at(int wave, int rows, int columns) {
  int first = max_int(0, (wave - columns + 2) >> 1);
  return (Wave){first, min_int(rows - 1, wave >> 1) + 1 - first};
}

INLINE Model *new_model(int rows, int columns, int planes, int depth, const int8_t *weights) {
  Model *model = aligned_alloc(64, (sizeof(Model) + 63) / 64 * 64);
  if (!model) return NULL;
  memset(model, 0, sizeof(Model));
  for (int i = 0; i < planes * planes * 6; i++) model->weights[i / 6 / planes][i % (6 * planes)] = weights[i];
  model->rows = rows, model->columns = columns, model->planes = planes, model->depth = depth;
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
  repeat_ends(model->here[plane].numbers + MARGIN, model->wave.count);
}

// The first byte of the wave's first pixel. Each further pixel is a row down and two to the left.
INLINE uint8_t *wave_start(const Model *model, uint8_t *tile, int64_t stride, int wave, int pixel_size) {
  return tile + model->wave.first * stride + (wave - 2 * model->wave.first) * pixel_size;
}

// Fills context, prediction and negate. `plane` is a constant, so that the inner loops unroll.
INLINE void predict_plane(Model *model, const int plane) {
  // Each neighbour of the first pixel. Its other planes, and its numbers, are at fixed distances.
  const int32_t *near[NEIGHBOURS], *here = model->here->samples + MARGIN;
  for (int k = 0; k < NEIGHBOURS; k++) near[k] = model->near[k]->samples + model->offset[k];
  const int count = model->wave.count, peak = (1 << model->depth) - 1;
#define SAMPLES(run, plane) load((const int32_t *)((const char *)(run) + (plane) * sizeof(Run)) + i)
#define NUMBERS(run, plane) SAMPLES((const char *)(run) + offsetof(Run, numbers), plane)
  for (int i = 0; i < count; i += LANES) {
    Ints activity = 2 * (NUMBERS(near[N], plane) + NUMBERS(near[W], plane)), total = splat(32);
    for (int k = NW; k < NEIGHBOURS; k++) activity += NUMBERS(near[k], plane);
    for (int source = 0; source <= plane; source++) {
      const int32_t *weights = model->weights[plane] + 6 * source;
      Ints north = SAMPLES(near[N], source);
      for (int k = W; k < NEIGHBOURS; k++) total += weights[k - W] * (SAMPLES(near[k], source) - north);
      if (source == plane) break;
      total += weights[5] * (SAMPLES(here, source) - north);
      activity += NUMBERS(here, source);
    }
    Ints prediction = minimum(maximum(SAMPLES(near[N], plane) + (total >> 6), splat(0)), splat(peak));
    store(model->context + i, minimum(logarithm(activity + 1, 1), splat(CONTEXTS - 1)));
    store(model->prediction + i, prediction);
    store(model->negate + i, -(total >> 5 & 1));
  }
#undef SAMPLES
#undef NUMBERS
}

INLINE void predict(Model *model, int plane) {
  if (plane == 0) predict_plane(model, 0);
  else if (plane == 1) predict_plane(model, 1);
  else predict_plane(model, 2);
}
