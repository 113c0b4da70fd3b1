// Clause 4.10: doubling a plane and adding a token. The encoder shares these, so it sees what a decoder will.
#pragma once
#include "layered/syntax.h"
#include "layered/vector.h"

// The weights of the four samples around a new one: beyond the nearest, the nearest, the other side, beyond it.
enum { BEHIND = -12 * 256, NEAREST = 113 * 256, AHEAD = 32 * 256, BEYOND = -5 * 256 };
enum { ROW_SLACK = 160 };  // samples that a scratch row has to spare, for margins and whole vectors

INLINE Vector interpolate(Vector behind, Vector nearest, Vector ahead, Vector beyond) {
  return add(add(scale(behind, splat(BEHIND)), scale(nearest, splat(NEAREST))),
             add(scale(ahead, splat(AHEAD)), scale(beyond, splat(BEYOND))));
}

// Samples `left` (even) to `left + count` of rows `top` to `bottom` (four at most) of the doubled `plane`. A
// missing plane doubles to zeros. `scratch` has four rows, and they and those of `out` are `stride` apart.
INLINE void double_rows(const int16_t *plane, int height, int width, int top, int bottom, int left, int count,
                        int16_t *scratch, int16_t *out, size_t stride) {
  if (!plane) {
    for (int y = top; y < bottom; y++) memset(out + (y - top) * stride, 0, count * sizeof *out);
    return;
  }
  int first = max_int(left / 2 - 2, 0), last = min_int((left + count + 1) / 2 + 2, width), length = last - first;
  for (int y = top; y < bottom; y++) {
    const int16_t *in[4];
    for (int k = 0; k < 4; k++) in[k] = plane + (size_t)clamp_int(y / 2 + (y & 1 ? k - 1 : 1 - k), 0, height - 1) * width + first;
    int16_t *row = scratch + (y - top) * stride + 32;
    if (length >= LANES) {
      for (int next = 0; next < length; next += LANES) {
        int x = min_int(next, length - LANES);
        store(row + x, interpolate(load(in[0] + x), load(in[1] + x), load(in[2] + x), load(in[3] + x)));
      }
    } else {
      for (int x = 0; x < length; x++)
        row[x] = (int16_t)(scale_one(in[0][x], BEHIND) + scale_one(in[1][x], NEAREST) + scale_one(in[2][x], AHEAD) +
                           scale_one(in[3][x], BEYOND));
    }
    for (int k = 0; k < 2; k++) row[-1 - k] = row[0], row[length + k] = row[length - 1];
  }
  // Only now along the rows: a load that straddles two recent stores has to wait for both.
  for (int y = 0; y < bottom - top; y++) {
    const int16_t *row = scratch + y * stride + 32 + left / 2 - first;
    for (int x = 0; 2 * x < count; x += LANES) {
      Vector before = load(row + x - 1), nearest = load(row + x), after = load(row + x + 1);
      store_interleaved(out + y * stride + 2 * x, interpolate(after, nearest, before, load(row + x - 2)),
                        interpolate(before, nearest, after, load(row + x + 2)));
    }
  }
}

INLINE Vector mix(const int16_t *in, size_t plane_stride, int planes, const Vector *factors) {
  Vector sum = scale(load(in), factors[0]);
  for (int p = 1; p < planes; p++) sum = add(sum, scale(load(in + p * plane_stride), factors[p]));
  return sum;
}

INLINE Vector atom_part(const int8_t *atoms, size_t atom, int part) { return load_bytes(atoms + 64 * atom + LANES * part); }

INLINE Vector token_part(const int8_t *atoms, size_t atom, int part, Vector amplitude) {
  return scale(amplitude, atom_part(atoms, atom, part) * 256);
}

// Adds or subtracts a token: its first four rows at `upper`, and its last four at `lower`.
INLINE void apply_token(Vector operation(Vector, Vector), const int8_t *atoms, size_t atom, int amplitude, int16_t *upper,
                        int16_t *lower, ptrdiff_t stride) {
  for (int part = 0; part < PATCH_VECTORS; part++) {
    int row = part * VECTOR_ROWS;
    int16_t *at = (row < 4 ? upper : lower) + row % 4 * stride;
    store_rows(at, stride, operation(load_rows(at, stride), token_part(atoms, atom, part, splat(amplitude))));
  }
}
