#include <stdlib.h>

#include "reduction/kernels.h"

// Sums go down the columns first, in loops that the compiler vectorises.
INLINE void average_row(const void *pixels, int depth, int rows, size_t width, int channels, int factor,
                        uint64_t *restrict sums, void *restrict means) {
  size_t length = width * channels;
  memset(sums, 0, length * sizeof *sums);
  for (size_t at = 0; at < rows * length; at += length)
    for (size_t i = 0; i < length; i++)
      sums[i] += depth == 8 ? ((const uint8_t *)pixels)[at + i] : ((const uint16_t *)pixels)[at + i];
  int shift = 2 * __builtin_ctz(factor);
  for (size_t left = 0, out = 0; left < width; left += factor) {
    size_t columns = min_int(factor, width - left);
    uint64_t count = rows * columns, totals[4] = {0};
    for (size_t x = left; x < left + columns; x++)
      for (int c = 0; c < channels; c++) totals[c] += sums[x * channels + c];
    for (int c = 0; c < channels; c++, out++) {
      uint64_t total = totals[c] + count / 2, mean = count >> shift ? total >> shift : total / count;
      mean &= ~(uint64_t)(mean * count == total && count % 2 == 0);
      if (depth == 8) ((uint8_t *)means)[out] = mean;
      else ((uint16_t *)means)[out] = mean;
    }
  }
}

int KERNEL(average_cells)(const void *pixels, int depth, int height, int width, int channels, int factor, void *means) {
  size_t pixel_size = channels * depth / 8;
  uint64_t *sums = malloc((size_t)width * channels * sizeof *sums);
  if (!sums) return -1;
  for (int top = 0; top < height; top += factor) {
    const uint8_t *in = (const uint8_t *)pixels + pixel_size * top * width;
    uint8_t *out = (uint8_t *)means + pixel_size * (top / factor) * ((width - 1) / factor + 1);
    int rows = min_int(factor, height - top);
    if (depth == 8 && channels == 3 && factor == 2) average_row(in, 8, rows, width, 3, 2, sums, out);
    else if (depth == 8 && channels == 3) average_row(in, 8, rows, width, 3, factor, sums, out);
    else if (depth == 8) average_row(in, 8, rows, width, channels, factor, sums, out);
    else average_row(in, 16, rows, width, channels, factor, sums, out);
  }
  free(sums);
  return 0;
}
