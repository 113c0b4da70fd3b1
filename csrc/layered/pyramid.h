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

// Samples `left` (even) to `left + count` of rows `top` to `bottom` of the doubled `plane`. Those rows come from
// two of the plane's at most. A missing plane doubles to zeros. `scratch` has four rows, and they and those of
// `out` are `stride` apart.
INLINE void double_rows(const int16_t *plane, int height, int width, int top, int bottom, int left, int count,
                        int16_t *scratch, int16_t *out, size_t stride) {
  if (!plane) {
    for (int y = top; y < bottom; y++) memset(out + (y - top) * stride, 0, count * sizeof *out);
    return;
  }
  if (top >= bottom) return;
  int first = max_int(left / 2 - 2, 0);
  size_t length = min_int((left + count + 1) / 2 + 2, width) - first;
  int16_t *rows = scratch + 32, narrow[6][LANES];
  const int16_t *in[6];
  for (int k = 0; k < 6; k++) {
    in[k] = plane + (size_t)clamp_int(top / 2 + k - 2, 0, height - 1) * width + first;
    if (length < LANES) in[k] = memcpy(narrow[k], in[k], length * sizeof *plane);
  }
  for (size_t next = 0, last = length < LANES ? 0 : length - LANES; next < length; next += LANES) {
    size_t x = next < last ? next : last;
    Vector v[6];
    for (int k = 0; k < 6; k++) v[k] = load(in[k] + x);
    for (int k = 0; k < 2; k++) {
      store(rows + 2 * k * stride + x, interpolate(v[k + 3], v[k + 2], v[k + 1], v[k]));
      store(rows + (2 * k + 1) * stride + x, interpolate(v[k + 1], v[k + 2], v[k + 3], v[k + 4]));
    }
  }
  for (int16_t *row = rows; row < rows + 4 * stride; row += stride)
    for (int k = 0; k < 2; k++) row[-1 - k] = row[0], row[length + k] = row[length - 1];
  for (int y = 0; y < bottom - top; y++, out += stride) {
    const int16_t *row = rows + (y + top % 2) * stride + left / 2 - first;
    for (ptrdiff_t x = 0; 2 * x < count; x += LANES) {
      Vector before = load(row + x - 1), nearest = load(row + x), after = load(row + x + 1);
      store_interleaved(out + 2 * x, interpolate(after, nearest, before, load(row + x - 2)),
                        interpolate(before, nearest, after, load(row + x + 2)));
    }
  }
}

INLINE Vector mix(const int16_t *in, size_t plane_stride, int planes, const Vector *factors) {
  Vector sum = scale(load(in), factors[0]);
  for (int p = 1; p < planes; p++) sum = add(sum, scale(load(in + p * plane_stride), factors[p]));
  return sum;
}

INLINE Vector atom_part(const int8_t *atoms, size_t atom, int part) {
  return load_bytes(atoms + 64 * atom + LANES * part);
}

INLINE Vector token_part(const int8_t *atoms, size_t atom, int part, Vector amplitude) {
  return scale(amplitude, atom_part(atoms, atom, part) * 256);
}

// Adds or subtracts a token: its first four rows at `upper`, and its last four at `lower`.
INLINE void apply_token(Vector operation(Vector, Vector), const int8_t *atoms, size_t atom, int amplitude,
                        int16_t *upper, int16_t *lower, ptrdiff_t stride) {
  for (int part = 0; part < PATCH_VECTORS; part++) {
    int row = part * VECTOR_ROWS;
    int16_t *at = (row < 4 ? upper : lower) + row % 4 * stride;
    store_rows(at, stride, operation(load_rows(at, stride), token_part(atoms, atom, part, splat(amplitude))));
  }
}
