// Takes a picture apart into blocks, and puts it together again. `depth` and `channels` are constants
// wherever the inline functions are used, so the compiler makes a loop for each case.
#include "kernels.h"

INLINE int get(const void *samples, int depth, size_t index) {
  return depth == 8 ? ((const uint8_t *)samples)[index] : ((const uint16_t *)samples)[index];
}

INLINE void put(void *samples, int depth, size_t index, int value) {
  if (depth == 8) ((uint8_t *)samples)[index] = (uint8_t)value;
  else ((uint16_t *)samples)[index] = (uint16_t)value;
}

INLINE void cut(const void *restrict picture, int depth, int height, int width, int channels,
                int block_height, int block_width, void *restrict means, void *restrict residuals) {
  int area = block_height * block_width;
  size_t block = 0, written = 0;
  for (int top = 0; top < height; top += block_height)
    for (int left = 0; left < width; left += block_width, block++) {
      int mean[3] = {area / 2, area / 2, area / 2};
      for (int subtract = 0; subtract < 2; subtract++) {
        for (int y = top; y < top + block_height; y++)
          for (int x = left; x < left + block_width; x++)
            for (int channel = 0; channel < channels; channel++) {
              size_t pixel = (size_t)min_int(y, height - 1) * width + min_int(x, width - 1);
              int sample = get(picture, depth, pixel * channels + channel);
              if (!subtract) mean[channel] += sample;
              else if (depth == 8) ((int16_t *)residuals)[written++] = (int16_t)(sample - mean[channel]);
              else ((int32_t *)residuals)[written++] = sample - mean[channel];
            }
        for (int channel = 0; channel < channels && !subtract; channel++)
          put(means, depth, block * channels + channel, mean[channel] /= area);
      }
    }
}

// A row of the picture is made in runs of whole blocks: their centres' rows are copied side by side, and
// then one long loop, which vectorises, adds the means and clamps.
INLINE void join(const void *restrict means, int depth, int rows, int columns, int channels,
                 const int32_t *restrict centres, int block_height, int block_width,
                 const int32_t *restrict labels, void *restrict picture) {
  enum { RUN = 2048 };
  int length = block_width * channels, step = RUN / length;
  int32_t bases[RUN], details[RUN];
  for (size_t row = 0; row < (size_t)rows; row++)
    for (int first = 0; first < columns; first += step) {
      size_t block = row * columns + first;
      int count = min_int(step, columns - first);
      for (int i = 0, at = 0; i < count; i++)
        for (int x = 0; x < block_width; x++)
          for (int channel = 0; channel < channels; channel++)
            bases[at++] = get(means, depth, (block + i) * channels + channel);
      for (int y = 0; y < block_height; y++) {
        for (int i = 0; i < count; i++)
          memcpy(details + i * length, centres + ((size_t)labels[block + i] * block_height + y) * length,
                 length * sizeof *centres);
        size_t start = ((row * block_height + y) * columns + first) * length;
        for (int at = 0; at < count * length; at++)
          put(picture, depth, start + at, clamp_int(bases[at] + details[at], 0, (1 << depth) - 1));
      }
    }
}

void KERNEL(cut_blocks_8)(const uint8_t *picture, int height, int width, int channels, int block_height,
                          int block_width, uint8_t *means, int16_t *residuals) {
  if (channels == 1) cut(picture, 8, height, width, 1, block_height, block_width, means, residuals);
  if (channels == 3) cut(picture, 8, height, width, 3, block_height, block_width, means, residuals);
}

void KERNEL(cut_blocks_16)(const uint16_t *picture, int height, int width, int channels, int block_height,
                           int block_width, uint16_t *means, int32_t *residuals) {
  if (channels == 1) cut(picture, 16, height, width, 1, block_height, block_width, means, residuals);
  if (channels == 3) cut(picture, 16, height, width, 3, block_height, block_width, means, residuals);
}

void KERNEL(join_blocks_8)(const uint8_t *means, int rows, int columns, int channels, const int32_t *centres,
                           int block_height, int block_width, const int32_t *labels, uint8_t *picture) {
  if (channels == 1) join(means, 8, rows, columns, 1, centres, block_height, block_width, labels, picture);
  if (channels == 3) join(means, 8, rows, columns, 3, centres, block_height, block_width, labels, picture);
}

void KERNEL(join_blocks_16)(const uint16_t *means, int rows, int columns, int channels,
                            const int32_t *centres, int block_height, int block_width, const int32_t *labels,
                            uint16_t *picture) {
  if (channels == 1) join(means, 16, rows, columns, 1, centres, block_height, block_width, labels, picture);
  if (channels == 3) join(means, 16, rows, columns, 3, centres, block_height, block_width, labels, picture);
}
