// Clauses 4.10 and 4.11: from tokens to a layer's planes, or to pixels.
//
// Work goes in strips of four rows, which stay in the first-level cache. Strip s is rows 4s - 2 to 4s + 2,
// so a token in block row s adds its upper half to strip s and its lower half to the next.
#include <stdlib.h>

#include "layered/pyramid.h"

INLINE void store_opaque(uint8_t *to, const Vector rgb[3]) {
  Vector bytes[4] = {[3] = splat(255)}, pairs[2];
  for (int c = 0; c < 3; c++) bytes[c] = minimum(maximum(rgb[c], splat(0)), splat(255));
  int high = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
  for (int k = 0; k < 2; k++) pairs[k] = bytes[2 * k + !high] | (Vector)((UnsignedVector)bytes[2 * k + high] << 8);
  store_interleaved((int16_t *)to, pairs[0], pairs[1]);
}

INLINE void colour_row(const int16_t *in, size_t plane_stride, int planes, int depth, int channels,
                       const int32_t *colour, int width, uint8_t *out) {
  Vector factors[3][3], mean[3];
  for (int c = 0; c < planes; c++) {
    mean[c] = splat(colour[MEAN + c]);
    for (int p = 0; p < planes; p++) factors[c][p] = splat(256 * colour[MATRIX + planes * p + c]);
  }
  int pixel_size = channels * depth / 8, low = colour[LOW], high = colour[HIGH];
  for (int x = 0; x < width; x += LANES) {
    uint16_t last[3 * LANES];
    uint8_t *to = x + LANES <= width ? out + x * pixel_size : (uint8_t *)last;
    Vector v[3];
    prefetch(out + (x + 4 * (size_t)width) * pixel_size, LANES * pixel_size);
    for (int c = 0; c < planes; c++) v[c] = mix(in + x, plane_stride, planes, factors[c]);
    if (depth == 8) {
      for (int c = 0; c < planes; c++) v[c] = scale(v[c], splat(2048)) + mean[c];
      channels == 4 ? store_opaque(to, v) : channels == 3 ? store_rgb(to, v) : store_bytes(to, v[0]);
    } else {
      int16_t mixed[3][LANES];
      for (int c = 0; c < planes; c++) store(mixed[c], v[c]);
      int32_t centre[3] = {colour[MEAN], colour[MEAN + 1], colour[MEAN + 2]};
      for (int i = 0; i < LANES; i++)
        for (int c = 0; c < planes; c++)
          ((uint16_t *)to)[planes * i + c] =
              clamp_int(centre[c] + ((mixed[c][i] * (high - low + 1) + 2048) >> 12), low, high);
    }
    if (x + LANES > width) memcpy(out + x * pixel_size, last, (width - x) * pixel_size);
  }
}

// Writes row `y` of `picture`: planes, or pixels if there is a `colour`.
static void put_row(const int16_t *in, size_t plane_stride, int planes, int channels, const int32_t *colour,
                    size_t height, size_t width, int y, void *picture) {
  if (!colour) {
    for (int p = 0; p < planes; p++) {
      int16_t *out = (int16_t *)picture + (p * height + y) * width;
      memcpy(out, in + p * plane_stride, 2 * width), prefetch(out + 4 * width, 2 * width);
    }
    return;
  }
  uint8_t *out = (uint8_t *)picture + y * width * channels * colour[DEPTH] / 8;
  if (channels == 4) colour_row(in, plane_stride, 3, 8, 4, colour, width, out);
  else if (colour[DEPTH] == 8 && planes == 3) colour_row(in, plane_stride, 3, 8, 3, colour, width, out);
  else if (colour[DEPTH] == 8) colour_row(in, plane_stride, 1, 8, 1, colour, width, out);
  else if (planes == 3) colour_row(in, plane_stride, 3, 16, 3, colour, width, out);
  else colour_row(in, plane_stride, 1, 16, 1, colour, width, out);
}

// Adds the tokens in `range` to two strips, which hold `count` samples from column `left` on. It looks ahead as far
// as `token_count`.
NOINLINE void add_tokens(const int8_t *atoms, const Token *tokens, const int32_t range[2], int token_count, int step,
                         int left, int count, int16_t *strips[2], ptrdiff_t stride) {
  int16_t *upper = strips[0], *lower = strips[1];
  ptrdiff_t ahead = range[1] + 8 <= token_count ? 8 : 0;
  for (const Token *token = tokens + range[0], *end = tokens + range[1]; token < end; token++) {
    ptrdiff_t x = 4 * (ptrdiff_t)token->column - 2 - left;
    __builtin_prefetch(atoms + 64 * token[ahead].atom);
    if ((size_t)(x + 8) < (size_t)count + 8)
      apply_token(add, atoms, token->atom, amplitude(token->gain, step), upper + x, lower + x, stride);
  }
}

// `above_starts`, if any, are those of the one row of tokens before `first_row`.
int KERNEL(render)(const Tables *tables, const int32_t *row_starts, const Token *tokens, int first_row, int token_rows,
                   const int32_t *above_starts, const Token *above, const int32_t *steps, int planes,
                   const int16_t *parent, Box parent_box, void *picture, Box box, int top, int bottom,
                   const int32_t *colour, int channels) {
  int left = box.left & ~1, count = box.right - left;
  int parent_height = parent_box.bottom - parent_box.top, parent_width = parent_box.right - parent_box.left;
  size_t stride = (count + ROW_SLACK) & ~31, plane_stride = 4 * stride, strip_size = planes * plane_stride;
  int16_t *scratch = aligned_alloc(64, (2 * strip_size + plane_stride) * sizeof *scratch);
  if (!scratch) return NO_MEMORY;
  int token_count = row_starts[token_rows * planes];
  int16_t *upper = scratch + plane_stride + 32, *lower = upper + strip_size;

  for (int row = (top + 2) / 4 - 1; 4 * row - 2 < bottom; row++) {
    for (int p = 0; p < planes; p++) {
      const int16_t *plane = parent ? parent + (size_t)p * parent_height * parent_width : NULL;
      int y = max_int(4 * row + 2, top), parent_top = 2 * parent_box.top;
      double_rows(plane, parent_height, parent_width, y - parent_top, min_int(4 * row + 6, bottom) - parent_top,
                  left - 2 * parent_box.left, count, scratch, lower + p * plane_stride + (y + 2) % 4 * stride, stride);
      int16_t *strips[2] = {upper + p * plane_stride, lower + p * plane_stride};
      if (row >= first_row && row < first_row + token_rows)
        add_tokens(tables->atoms, tokens, row_starts + (row - first_row) * planes + p, token_count, steps[p], left,
                   count, strips, stride);
      else if (above && row == first_row - 1)
        add_tokens(tables->atoms, above, above_starts + p, 0, steps[p], left, count, strips, stride);
    }
    for (int y = max_int(4 * row - 2, top); y < min_int(4 * row + 2, bottom); y++)
      put_row(upper + (y + 2) % 4 * stride + box.left - left, plane_stride, planes, channels, colour,
              box.bottom - box.top, box.right - box.left, y - box.top, picture);
    int16_t *finished = upper;
    upper = lower, lower = finished;
  }
  free(scratch);
  return OK;
}
