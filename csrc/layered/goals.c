// What the encoder aims at: the picture's planes, their error at each coarser layer, and how busy they are.
#include <stdlib.h>

#include "layered/pyramid.h"

enum { CHUNK = 256, OVERSHOOT = 2048 };

// Each channel less its mean, scaled so that the range in use is 2^14.
INLINE void centre_channels(const void *restrict pixels, int depth, int planes, int count, const int32_t *restrict mean,
                            int32_t factor, int16_t channels[restrict 3][CHUNK]) {
  for (int x = 0; x < count; x++)
    for (int c = 0; c < planes; c++)
      channels[c][x] = depth == 8 ? (int16_t)(((const uint8_t *)pixels)[planes * x + c] - (int16_t)mean[c]) * 64
                                  : (((const uint16_t *)pixels)[planes * x + c] - mean[c]) * factor >> 16;
}

// Lets a channel that is at an end of its range go where the picture has gone past that end.
INLINE void follow_overshoot(int16_t *channel, size_t count, const int16_t *picture, size_t plane_size, int planes,
                             const int32_t *weights, int lowest, int highest) {
  _Alignas(64) int16_t copy[3][CHUNK];
  Vector factors[3];
  for (int p = 0; p < planes; p++) {
    memcpy(copy[p], picture + p * plane_size, count * sizeof *picture);
    factors[p] = splat(256 * weights[planes * p]);
  }
  for (size_t x = 0; x < count; x += LANES) {
    Vector goal = load(channel + x), reached = 4 * clamp(mix(copy[0] + x, CHUNK, planes, factors), splat(8191));
    Vector least = goal - ((goal == splat(lowest)) & OVERSHOOT), most = goal + ((goal == splat(highest)) & OVERSHOOT);
    store(channel + x, minimum(maximum(reached, least), most));
  }
}

INLINE void split_row(const uint8_t *pixels, int depth, int planes, int width, const int32_t *colour,
                      const int32_t *matrix, const int16_t *picture, int16_t *out, size_t plane_size) {
  _Alignas(64) int16_t channels[3][CHUNK] = {0}, mixed[CHUNK];
  const int32_t *mean = colour + MEAN, factor = (1 << 30) / (colour[HIGH] - colour[LOW] + 1);
  for (int left = 0; left < width; left += CHUNK) {
    int count = min_int(width - left, CHUNK);
    const uint8_t *in = pixels + left * planes * depth / 8;
    if (count == CHUNK) centre_channels(in, depth, planes, CHUNK, mean, factor, channels);
    else centre_channels(in, depth, planes, count, mean, factor, channels);
    for (int c = 0; picture && c < planes; c++)
      follow_overshoot(channels[c], (unsigned)count, picture + left, plane_size, planes, colour + MATRIX + c,
                       (colour[LOW] - mean[c]) * factor >> 16, (colour[HIGH] - mean[c]) * factor >> 16);
    for (int p = 0; p < planes; p++) {
      Vector factors[3];
      for (int c = 0; c < planes; c++) factors[c] = splat(matrix[planes * p + c]);
      for (int x = 0; x < count; x += LANES) store(mixed + x, mix(channels[0] + x, CHUNK, planes, factors));
      memcpy(out + p * plane_size + left, mixed, count * sizeof *mixed);
    }
  }
}

void KERNEL(split_planes)(const void *pixels, int height, int width, int planes, const int32_t *colour,
                          const int32_t *matrix, const int16_t *picture, int16_t *goal, int top, int bottom) {
  size_t goal_width = (width + 3) & ~3, size = ((height + 3) & ~3) * goal_width;
  for (int y = top, depth = colour[DEPTH]; y < bottom; y++) {
    const uint8_t *in = (const uint8_t *)pixels + (size_t)min_int(y, height - 1) * width * planes * depth / 8;
    const int16_t *reached = picture ? picture + y * goal_width : NULL;
    int16_t *out = goal + y * goal_width;
    if (depth == 8 && planes == 3) split_row(in, 8, 3, width, colour, matrix, reached, out, size);
    else if (depth == 8) split_row(in, 8, 1, width, colour, matrix, reached, out, size);
    else if (planes == 3) split_row(in, 16, 3, width, colour, matrix, reached, out, size);
    else split_row(in, 16, 1, width, colour, matrix, reached, out, size);
    for (int p = 0; p < planes; p++)
      for (size_t x = width; x < goal_width; x++) out[p * size + x] = out[p * size + width - 1];
  }
}

// Half of a symmetric filter, from the outside in.
enum { HALF_TAPS = 3, TAPS = 2 * HALF_TAPS };
static const int HALVING[HALF_TAPS] = {-7 * 256, 9 * 256, 62 * 256};

INLINE Vector halve(const int16_t *const in[TAPS], int x) {
  Vector sum = {0};
  for (int k = 0; k < HALF_TAPS; k++)
    sum = add(sum, scale(add(load(in[k] + x), load(in[TAPS - 1 - k] + x)), splat(HALVING[k])));
  return sum;
}

int KERNEL(pass_error_down)(const int16_t *goal, const int16_t *picture, int planes, int height, int width,
                            int16_t *coarse_goal, const int16_t *coarse_picture, int coarse_height,
                            int coarse_width, int top, int bottom) {
  size_t stride = (width + ROW_SLACK) & ~31;
  int16_t *errors = aligned_alloc(64, (TAPS + 2) * stride * sizeof *errors);  // a ring of the last TAPS rows
  if (!errors) return NO_MEMORY;
  int16_t *row = errors + TAPS * stride + 32, *halved = errors + (TAPS + 1) * stride;
  for (int p = 0; p < planes; p++) {
    for (int y = top, next = 2 * top; y < bottom; y++) {
      for (; next < 2 * y + TAPS; next++) {
        size_t at = ((size_t)p * height + clamp_int(next + 1 - HALF_TAPS, 0, height - 1)) * width;
        int16_t *restrict error = errors + next % TAPS * stride;
        for (int x = 0; x < width; x++) error[x] = (int16_t)(goal[at + x] - picture[at + x]);
      }
      const int16_t *in[TAPS];
      for (int k = 0; k < TAPS; k++) in[k] = errors + (2 * y + k) % TAPS * stride;
      for (int x = 0; x < width; x += LANES) store(row + x, halve(in, x));
      for (int k = 0; k < TAPS; k++)
        row[-1 - k] = row[0], row[width + k] = row[width - 1], in[k] = row + k + 1 - HALF_TAPS;
      for (int x = 0; x < coarse_width; x += LANES)
        store(halved + x, even_lanes(halve(in, 2 * x), halve(in, 2 * x + LANES)));
      size_t at = ((size_t)p * coarse_height + y) * coarse_width;
      for (int x = 0; x < coarse_width; x++) coarse_goal[at + x] = (int16_t)(coarse_picture[at + x] + halved[x]);
    }
  }
  free(errors);
  return OK;
}

// For each 4x4 square that has its corner at (left + 4i, top), 1 / (floor + variance). Edges repeat.
static void calmness_row(const int16_t *plane, int height, int width, int top, int left, int count, float floor,
                         int32_t *restrict sums, int32_t *restrict squares, float *restrict calmness) {
  const int16_t *in[4];
  for (int k = 0; k < 4; k++) in[k] = plane + (size_t)clamp_int(top + k, 0, height - 1) * width;
  for (int x = 0; x < width; x++) {
    int32_t sum = 0, square = 0;
    for (int k = 0; k < 4; k++) sum += in[k][x] >> 3, square += (in[k][x] >> 3) * (in[k][x] >> 3);
    sums[x + 2] = sum, squares[x + 2] = square;
  }
  for (int k = 0; k < 2; k++) {
    sums[k] = sums[2], sums[width + 2 + k] = sums[width + 1];
    squares[k] = squares[2], squares[width + 2 + k] = squares[width + 1];
  }
  for (int i = 0; i < count; i++) {
    const int32_t *s = sums + 4 * i + left + 2, *q = squares + 4 * i + left + 2;
    float sum = s[0] + s[1] + s[2] + s[3], square = q[0] + q[1] + q[2] + q[3];
    calmness[i] = 1 / (floor + (4 * square - sum * sum / 4));
  }
}

int KERNEL(measure_busyness)(const int16_t *plane, int rows, int columns, float floor, float *busyness, int top,
                             int bottom) {
  int height = 4 * rows, width = 4 * columns;
  int32_t *sums = malloc(2 * (width + 4) * sizeof *sums), *squares = sums + width + 4;
  float *calmness = malloc(3 * (columns + 1) * sizeof *calmness);
  int status = sums && calmness ? OK : NO_MEMORY;
  for (int row = top - 1; row < bottom && !status; row++) {
    float *above = calmness + (row & 1) * (columns + 1), *below = calmness + (~row & 1) * (columns + 1);
    float *centre = calmness + 2 * (columns + 1);
    calmness_row(plane, height, width, 4 * row + 2, -2, columns + 1, floor, sums, squares, below);
    if (row < top) continue;
    calmness_row(plane, height, width, 4 * row, 0, columns, floor, sums, squares, centre);
    for (int i = 0; i < columns; i++)
      busyness[(size_t)row * columns + i] =
          8 / (4 * centre[i] + ((above[i] + above[i + 1]) + (below[i] + below[i + 1])));
  }
  free(sums), free(calmness);
  return status;
}
