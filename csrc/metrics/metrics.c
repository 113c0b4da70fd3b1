// Plain loops that the compiler vectorises. No sum of floats runs along a vector, so none is reordered.
#include "kernels.h"

enum { WINDOW = 11, STRIP = 256 };

uint64_t KERNEL(squared_error_8)(const uint8_t *a, const uint8_t *b, int64_t count) {
  enum { RUN = 1 << 15 };  // so many squares of 255 fit in 31 bits
  uint64_t total = 0;
  for (int64_t start = 0; start < count; start += RUN) {
    int length = count - start < RUN ? (int)(count - start) : RUN;
    int32_t sum = 0;
    for (int i = 0; i < length; i++) {
      int16_t difference = (int16_t)(a[start + i] - b[start + i]);
      sum += difference * difference;
    }
    total += (uint64_t)sum;
  }
  return total;
}

uint64_t KERNEL(squared_error_16)(const uint16_t *a, const uint16_t *b, int64_t count) {
  uint64_t total = 0;
  for (int64_t i = 0; i < count; i++) {
    uint32_t difference = (uint32_t)(a[i] - b[i]);
    total += difference * difference;
  }
  return total;
}

INLINE int sample_at(const void *samples, int depth, int64_t index) {
  return depth == 8 ? ((const uint8_t *)samples)[index] : ((const uint16_t *)samples)[index];
}

INLINE void split_rows(const void *a, const void *b, int depth, int64_t rows, int64_t columns, int channels,
                       float *restrict planes) {
  for (int64_t y = 0; y < rows; y++, planes += 2 * channels * columns)
#pragma GCC ivdep
    for (int64_t x = 0; x < columns; x++)
      for (int channel = 0; channel < channels; channel++) {
        int64_t index = (y * columns + x) * channels + channel;
        int first = sample_at(a, depth, index), second = sample_at(b, depth, index);
        planes[2 * channel * columns + x] = (float)(first + second);
        planes[(2 * channel + 1) * columns + x] = (float)(first - second);
      }
}

// A constant number of channels lets the compiler take them apart with shuffles.
INLINE void split(const void *a, const void *b, int depth, int64_t rows, int64_t columns, int channels,
                  float *planes) {
  if (channels == 1) split_rows(a, b, depth, rows, columns, 1, planes);
  if (channels == 2) split_rows(a, b, depth, rows, columns, 2, planes);
  if (channels == 3) split_rows(a, b, depth, rows, columns, 3, planes);
  if (channels == 4) split_rows(a, b, depth, rows, columns, 4, planes);
}

void KERNEL(sums_and_differences_8)(const uint8_t *a, const uint8_t *b, int64_t rows, int64_t columns,
                                    int channels, float *planes) {
  split(a, b, 8, rows, columns, channels, planes);
}

void KERNEL(sums_and_differences_16)(const uint16_t *a, const uint16_t *b, int64_t rows, int64_t columns,
                                     int channels, float *planes) {
  split(a, b, 16, rows, columns, channels, planes);
}

void KERNEL(halve_planes)(const float *planes, int64_t rows, int count, int64_t columns, float *half) {
  for (int64_t y = 0; y < rows; y += 2)
    for (int plane = 0; plane < count; plane++) {
      const float *upper = planes + (y * count + plane) * columns;
      const float *lower = y + 1 < rows ? upper + count * columns : upper;
      for (int64_t x = 0; x < columns / 2; x++)
        *half++ = ((upper[2 * x] + lower[2 * x]) + (upper[2 * x + 1] + lower[2 * x + 1])) * 0.25f;
      if (columns % 2) *half++ = (upper[columns - 1] + lower[columns - 1]) * 0.5f;
    }
}

INLINE float blur(const float *values, int64_t stride, const float *taps, int squared) {
#define VALUE(tap) (squared ? values[(tap) * stride] * values[(tap) * stride] : values[(tap) * stride])
  float total = VALUE(5) * taps[5];
  for (int tap = 0; tap < 5; tap++) total += (VALUE(tap) + VALUE(WINDOW - 1 - tap)) * taps[tap];
  return total;
}

INLINE float loss_of(float of_sum, float of_difference, float twice_floor) {
  return (of_difference + of_difference) / (of_sum + of_difference + twice_floor);
}

// One row of `count` windows, at most STRIP.
INLINE void add_losses(const float *sums, const float *differences, int64_t stride, int count,
                       const float *restrict taps, float twice_c1, float twice_c2, int with_luminance,
                       double *restrict losses) {
  _Alignas(64) float means[2][STRIP + 16], squares[2][STRIP + 16];
  for (int side = 0; side < 2; side++)
    for (int x = 0; x < count + WINDOW - 1; x++) {
      means[side][x] = blur((side ? differences : sums) + x, stride, taps, 0);
      squares[side][x] = blur((side ? differences : sums) + x, stride, taps, 1);
    }
  _Alignas(64) float squared_means[2][STRIP], variances[2][STRIP];
  for (int side = 0; side < 2; side++)
    for (int x = 0; x < count; x++) {
      float mean = blur(means[side] + x, 1, taps, 0),
            variance = blur(squares[side] + x, 1, taps, 0) - mean * mean;
      squared_means[side][x] = mean * mean;
      variances[side][x] = variance > 0 ? variance : 0;
    }
  for (int x = 0; x < count; x++) {
    float loss = loss_of(variances[0][x], variances[1][x], twice_c2);
    if (with_luminance) loss += (1 - loss) * loss_of(squared_means[0][x], squared_means[1][x], twice_c1);
    losses[x] += loss;
  }
}

void KERNEL(ssim_losses)(const float *planes, int64_t rows, int channels, int64_t columns, const float *taps,
                         float twice_c1, float twice_c2, int with_luminance, double *losses) {
  enum { STEP = STRIP - WINDOW + 1 };  // so that the first blur fills whole vectors
  int64_t windows = columns - WINDOW + 1, stride = 2 * channels * columns;
  for (int channel = 0; channel < channels; channel++)
    for (int64_t left = 0; left < windows; left += STEP)
      for (int64_t y = 0; y + WINDOW <= rows; y++) {
        const float *sums = planes + y * stride + 2 * channel * columns + left;
        add_losses(sums, sums + columns, stride, windows - left < STEP ? (int)(windows - left) : STEP, taps,
                   twice_c1, twice_c2, with_luminance, losses + channel * windows + left);
      }
}
