// The k-means update of training: for each atom, the weighted sum of what its tokens failed to explain.
#include "layered/syntax.h"

void KERNEL(sum_shapes)(const int16_t *error, int rows, int columns, const uint8_t *counts,
                        const int16_t *slots, int step, int64_t *sums, int64_t *weights) {
  size_t blocks = (size_t)rows * columns, stride = 4 * columns + 4;  // `error` has a margin of 2
  for (size_t block = 0; block < blocks; block++) {
    const int16_t *patch = error + 4 * (block / columns * stride + block % columns);
    for (int slot = 0; slot < counts[block]; slot++) {
      const int16_t *token = slots + slot_index(blocks, slot, block);
      int halves = 2 * magnitude(token[1]) + 1, pull = min_int(halves, 7);
      int64_t factor = (token[1] < 0 ? -1 : 1) * ((pull << 16) / step), *sum = sums + 64 * token[0];
      weights[token[0]] += pull * halves;
      for (int y = 0; y < 8; y++)
        for (int x = 0; x < 8; x++) sum[8 * y + x] += factor * patch[y * stride + x];
    }
  }
}
