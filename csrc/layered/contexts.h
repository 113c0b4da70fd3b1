// Clause 4.8: what a block's surroundings say about it. Parsing, writing and pricing all start here.
#pragma once
#include "layered/syntax.h"
#include "layered/vector.h"

// The summaries of one tile's blocks: for each plane a map of activity, one of dx and one of dy. Each has a
// border of one block, and room on the right for whole vectors.
enum { MAP_STRIDE = MAX_TILE + 8, MAP_SIZE = (MAX_TILE + 3) * MAP_STRIDE, PARENT_STRIDE = MAX_TILE / 2 };
typedef struct {
  int rows, columns;
  int8_t maps[3][3][MAP_SIZE];
  int8_t parent[3][PARENT_STRIDE * PARENT_STRIDE];  // of the plane in hand
} Summaries;

INLINE int8_t *summary_at(Summaries *tile, int plane, int row, int column) {
  return tile->maps[plane][0] + (row + 1) * MAP_STRIDE + column + 1;
}

// Adds a token to its block's summary.
INLINE void summarise(int8_t *summary, int first, int size, const int8_t direction[2]) {
  summary[0] = min_int(first ? size : summary[0] + size, MAX_ACTIVITY);
  if (first)
    for (int k = 0; k < 2; k++) summary[(1 + k) * MAP_SIZE] = min_int(size, 3) * direction[k];
}

// Clears a plane's maps, and fetches its parents from the next layer's `summary`, if there is one.
static void start_plane(Summaries *tile, int plane, Box box, const int8_t *summary, int rows, int columns) {
  tile->rows = box.bottom - box.top, tile->columns = box.right - box.left;
  size_t parent_rows = (rows + 1) / 2, parent_columns = (columns + 1) / 2;
  for (int k = 0; k < 3; k++) {
    memset(tile->maps[plane][k], 0, (tile->rows + 3) * MAP_STRIDE);
    if (!summary) memset(tile->parent[k], 0, (tile->rows + 1) / 2 * PARENT_STRIDE);
    for (int row = 0; summary && 2 * row < tile->rows; row++)
      memcpy(tile->parent[k] + row * PARENT_STRIDE,
             summary + ((3 * plane + k) * parent_rows + box.top / 2 + row) * parent_columns + box.left / 2,
             (tile->columns + 1) / 2);
  }
}

static void save_plane(Summaries *tile, int plane, Box box, int8_t *summary, size_t rows, size_t columns) {
  for (int k = 0; summary && k < 3; k++)
    for (int row = 0; row < tile->rows; row++)
      memcpy(summary + ((3 * plane + k) * rows + box.top + row) * columns + box.left,
             summary_at(tile, plane, row, 0) + k * MAP_SIZE, tile->columns);
}

// The weighted sum of map `k` around LANES blocks, two columns apart.
INLINE Vector surroundings(Summaries *tile, int plane, int k, int row, int column) {
  const int8_t *at = summary_at(tile, plane, row, column) + k * MAP_SIZE;
  Vector sum = weigh_pairs(at - MAP_STRIDE - 1, 1, 2) + weigh_pairs(at - MAP_STRIDE + 1, 1, 0) +
               weigh_pairs(at - 1, 2, 0) + weigh_pairs(at + 1, 2, 0) +
               weigh_pairs(at + MAP_STRIDE - 1, 1, 2) + weigh_pairs(at + MAP_STRIDE + 1, 1, 0) +
               2 * load_bytes(tile->parent[k] + row / 2 * PARENT_STRIDE + column / 2);
  if (plane > 0) sum += weigh_pairs(at - plane * 3 * MAP_SIZE, k ? 3 : 1, 0) >> (k ? 0 : 2);
  if (plane > 1) sum += weigh_pairs(at - 3 * MAP_SIZE, k ? 3 : 2, 0);
  return sum;
}

// A comparison of vectors gives -1 where it is true.
INLINE Vector direction_of(Vector dx, Vector dy) {
  Vector x = maximum(dx, -dx), y = maximum(dy, -dy);
  Vector sector = (4 * y > x) + (y > x) + (y > 4 * x) + 4 * (dx < 0) + 8 * (dy < 0) + 16 * (x + y >= 80);
  return (1 - sector) & (x + y >= 24);
}

INLINE Vector level_of(Vector activity) {
  Vector level = minimum(activity, splat(3));
  for (int16_t start = 4; start <= 128; start *= 2)
    level -= (activity >= start) + (activity >= (int16_t)(start + start / 2));
  return level;
}

// Some blocks of one phase, with room for whole vectors.
enum { MAX_PHASE = MAX_TILE * MAX_TILE / 4, LIST_SIZE = MAX_PHASE + 2 * LANES };
typedef struct {
  int16_t place[LIST_SIZE];    // 256 * row + column
  int16_t context[LIST_SIZE];  // 16 * direction + level
} BlockList;

INLINE uint64_t phase_blocks(int columns, int phase) {
  int count = (columns - phase_column(phase) + 1) / 2;
  return count == 64 ? ~(uint64_t)0 : ((uint64_t)1 << count) - 1;
}

// Lists the blocks of a phase that are awake, and sets a bit in `asleep` for each of the others. Without
// `asleep`, it lists those that have any activity of their own instead. Returns the list's length.
INLINE int list_blocks(Summaries *tile, int plane, int phase, BlockList *list, uint64_t *asleep) {
  int16_t dx[LIST_SIZE], dy[LIST_SIZE];
  Vector columns;
  for (int i = 0; i < LANES; i++) columns[i] = 2 * i;
  uint64_t present = phase_blocks(tile->columns, phase);
  int count = 0;
  for (int row = phase_row(phase); row < tile->rows; row += 2) {
    uint64_t listed = 0;
    for (int column = phase_column(phase); column < tile->columns; column += 2 * LANES) {
      Vector chosen =
          asleep ? surroundings(tile, plane, 0, row, column) : weigh_pairs(summary_at(tile, plane, row, column), 1, 0);
      uint32_t lanes = positive_lanes(chosen) & present >> column / 2;
      if (!lanes) continue;
      store_selected(list->place + count, columns + splat(256 * row + column), lanes);
      store_selected(list->context + count, asleep ? chosen : surroundings(tile, plane, 0, row, column), lanes);
      store_selected(dx + count, surroundings(tile, plane, 1, row, column), lanes);
      store_selected(dy + count, surroundings(tile, plane, 2, row, column), lanes);
      count += __builtin_popcount(lanes), listed |= (uint64_t)lanes << column / 2;
    }
    if (asleep) asleep[row / 2] = present & ~listed;
  }
  store(list->context + count, splat(0)), store(dx + count, splat(0)), store(dy + count, splat(0));
  for (int i = 0; i < count; i += LANES) {
    Vector activity = load(list->context + i);
    store(list->context + i, (16 * direction_of(load(dx + i), load(dy + i)) + level_of(activity)) & (activity > 0));
  }
  return count;
}

INLINE int count_sleepers(const Summaries *tile, int phase, int awake) {
  return (tile->rows - phase_row(phase) + 1) / 2 * ((tile->columns - phase_column(phase) + 1) / 2) - awake;
}
