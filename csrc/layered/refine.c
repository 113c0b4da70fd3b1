// One pass of the encoder over one tile of a layer: refit the tokens that it has, and add those that pay.
#include <stdlib.h>

#include "layered/visit.h"

enum { GAIN_PRICE = 28, STRAY_PRICE = 300, STRAY_ROUNDS = 3 };
enum { MARGIN = 32, STRIDE = 4 * MAX_TILE + 96 };  // of the residual, which has room for the tokens around it

typedef struct {
  _Alignas(64) int16_t residual[(4 * MAX_TILE + 12) * STRIDE], scratch[4 * STRIDE];
  Summaries summaries;
  Block candidates[4][MAX_PHASE + 1], occupied[4][MAX_PHASE + 1];
} Workspace;

// One plane of a layer.
typedef struct {
  int rows, columns;
  const int16_t *goal, *parent;
  int16_t *picture;
} Plane;

INLINE int16_t *sample_at(Workspace *work, Box box, int y, int x) {
  return work->residual + (y - 4 * box.top + 6) * STRIDE + MARGIN + x - 4 * box.left;
}

// The samples that the tile's tokens reach.
INLINE Box reach(Plane plane, Box box) {
  return (Box){max_int(4 * box.left - 2, 0), max_int(4 * box.top - 2, 0), min_int(4 * box.right + 2, 4 * plane.columns),
               min_int(4 * box.bottom + 2, 4 * plane.rows)};
}

INLINE Box with_neighbours(Plane plane, Box box) {
  return (Box){max_int(box.left - 1, 0), max_int(box.top - 1, 0), min_int(box.right + 1, plane.columns),
               min_int(box.bottom + 1, plane.rows)};
}

// The goal, less the doubled parent and the tokens. Outside the plane it is 0.
static void find_residual(Workspace *work, const Tile *tile, Plane plane, Box box) {
  Box area = reach(plane, box), blocks = with_neighbours(plane, box);
  int width = area.right - area.left;
  for (int y = area.top; y < area.bottom; y++) {
    int16_t *row = sample_at(work, box, y, area.left);
    const int16_t *goal = plane.goal + (size_t)y * 4 * plane.columns + area.left;
    if ((y - area.top) % 4 == 0)
      double_rows(plane.parent, (plane.rows + 1) / 2 * 4, (plane.columns + 1) / 2 * 4, y, min_int(y + 4, area.bottom),
                  area.left, width, work->scratch, row, STRIDE);
    for (int x = 0; x < width; x++) row[x] = (int16_t)(goal[x] - row[x]);
  }
  for (int row = blocks.top; row < blocks.bottom; row++) {
    ptrdiff_t first = (ptrdiff_t)(row - box.top) * plane.columns - box.left;
    int columns[MAX_TILE + 3], count = 0, any = 0;
    for (int column = blocks.left; column < blocks.right; column++) any |= tile->counts[first + column];
    for (int start = blocks.left; any && start < blocks.left + 2; start++)  // neighbours apart, so that no load waits
      for (int column = start; column < blocks.right; column += 2)
        columns[count] = column, count += tile->counts[first + column] > 0;
    for (int slot = 0, left; count; slot++, count = left) {
      const int16_t *tokens = tile->slots + slot_index(tile->layer_blocks, slot, 0);
      left = 0;
      for (int i = 0; i < count; i++) {
        const int16_t *token = tokens + 2 * (first + columns[i]);
        int16_t *patch = sample_at(work, box, 4 * row - 2, 4 * columns[i] - 2);
        apply_token(subtract, tile->tables->atoms, token[0], amplitude(token[1], tile->step), patch, patch + 4 * STRIDE,
                    STRIDE);
        columns[left] = columns[i], left += tile->counts[first + columns[i]] > slot + 1;
      }
    }
  }
  for (int y = 4 * box.top - 2; y < 4 * box.bottom + 2; y++) {
    if (y < area.top || y >= area.bottom)
      memset(sample_at(work, box, y, 4 * box.left - 2), 0, 8 * (box.right - box.left + 1));
    if (!box.left) memset(sample_at(work, box, y, -2), 0, 4);
    if (box.right == plane.columns) memset(sample_at(work, box, y, area.right), 0, 4);
  }
}

static void save_picture(Workspace *work, Plane plane, Box box) {
  Box area = reach(plane, box);
  for (int y = area.top; y < area.bottom; y++) {
    size_t at = (size_t)y * 4 * plane.columns + area.left;
    const int16_t *residual = sample_at(work, box, y, area.left), *goal = plane.goal + at;
    int16_t *restrict picture = plane.picture + at;
    for (int x = 0; x < area.right - area.left; x++) picture[x] = (int16_t)(goal[x] - residual[x]);
  }
}

// Adds to the activity of each block with enough energy for a token the gain that this suggests.
// Returns whether there is one.
static int survey(Workspace *work, const Tile *tile, int plane, float price) {
  int columns = work->summaries.columns, any = 0;
  float lambda = tile->lambda, step = tile->step;
  for (int row = 0; row < work->summaries.rows; row++) {
    const int16_t *residual = tile->residual + (4 * row + 2) * STRIDE + 2;
    const float *masking = tile->masking ? tile->masking + row * tile->columns : NULL;
    int8_t *restrict activity = summary_at(&work->summaries, plane, row, 0);
    int32_t energies[MAX_TILE + LANES];
    float lambdas[MAX_TILE];
    for (int x = 0; x < 4 * columns; x += LANES) {
      Vector rows[4];
      for (int y = 0; y < 4; y++) rows[y] = clamp(load(residual + y * STRIDE + x), splat(QUERY_LIMIT));
      store_block_energies(energies + x / 4, rows);
    }
    for (int i = 0; i < columns; i++) lambdas[i] = masking ? lambda * masking[i] : lambda;
    for (int i = 0; i < columns; i++) {
      float energy = energies[i];
      int guess = max_int((int)(sqrtf(energy) / step), 1) & -(energy >= lambdas[i] * price);
      activity[i] = min_int(activity[i] + guess, MAX_ACTIVITY);
      any |= guess;
    }
  }
  return any;
}

// Lists a phase's blocks that have tokens or may get one, priced as if all their neighbours were known.
static void list_phase(Workspace *work, const Tile *tile, int plane, int phase, int *candidates, int *occupied) {
  BlockList list;
  *candidates = list_blocks(&work->summaries, plane, phase, &list, NULL);
  int count = 0;
  for (int i = 0; i < *candidates; i++) {
    Block block = {list.place[i] >> 8, list.place[i] & 255, list.context[i] & 15, list.context[i] >> 4};
    work->candidates[phase][i] = work->occupied[phase][count] = block;
    count += tile->counts[block_index(tile, block)] > 0;
  }
  *occupied = count;
}

static void clear_summaries(Summaries *tile, int plane) {
  for (int k = 0; k < 3; k++) memset(tile->maps[plane][k], 0, (tile->rows + 2) * MAP_STRIDE);
}

static void improve(Workspace *work, const Tile *shared, int plane, int swap) {
  Tile tile = *shared;
  tile.stride = STRIDE;  // tells the compiler
  for (int round = 0; round <= STRAY_ROUNDS; round++) {
    int candidates[4], occupied[4];
    if (!survey(work, &tile, plane, round ? STRAY_PRICE : tile.search->atom_price + GAIN_PRICE) && round) break;
    for (int phase = 0; phase < 4; phase++) list_phase(work, &tile, plane, phase, candidates + phase, occupied + phase);
    clear_summaries(&work->summaries, plane);
    for (int slot = 0; !round && (occupied[0] | occupied[1] | occupied[2] | occupied[3]); slot++)
      for (int phase = 0; phase < 4; phase++)
        occupied[phase] = visit_blocks(&tile, work->occupied[phase], occupied[phase], slot, 0, swap);
    if (!(candidates[0] | candidates[1] | candidates[2] | candidates[3])) break;
    while (candidates[0] | candidates[1] | candidates[2] | candidates[3])
      for (int phase = 0; phase < 4; phase++)
        candidates[phase] = visit_blocks(&tile, work->candidates[phase], candidates[phase], 0, 1, 1);
  }
}

static void summarise_tile(Workspace *work, Tile tile, int plane) {
  for (int row = 0; row < work->summaries.rows; row++) {
    const uint8_t *counts = tile.counts + row * tile.columns;
    int columns[MAX_TILE + 1], count = 0, any = 0;
    for (int column = 0; column < work->summaries.columns; column++) any |= counts[column];
    for (int column = 0; any && column < work->summaries.columns; column++)
      columns[count] = column, count += counts[column] > 0;
    for (int slot = 0, left; count; slot++, count = left) {
      left = 0;
      for (int i = 0; i < count; i++) {
        const int16_t *token = tile.slots + slot_index(tile.layer_blocks, slot, row * tile.columns + columns[i]);
        summarise(summary_at(&work->summaries, plane, row, columns[i]), !slot, magnitude(token[1]),
                  tile.tables->directions + 2 * tile.tables->kinds[token[0]]);
        columns[left] = columns[i], left += counts[columns[i]] > slot + 1;
      }
    }
  }
}

static void load_summaries(Summaries *tile, int index, Plane plane, Box box, const int8_t *summary) {
  Box blocks = with_neighbours(plane, box);
  for (int k = 0; k < 3; k++)
    for (int row = blocks.top; row < blocks.bottom; row++)
      memcpy(summary_at(tile, index, row - box.top, blocks.left - box.left) + k * MAP_SIZE,
             summary + ((size_t)(3 * index + k) * plane.rows + row) * plane.columns + blocks.left,
             blocks.right - blocks.left);
}

static void set_limits(Tile *tile) {
  int16_t limits[64], centre[64];
  for (int i = 0; i < 64; i++) {
    centre[i] = -(i / 8 >= 2 && i / 8 < 6 && i % 8 >= 2 && i % 8 < 6);
    limits[i] = centre[i] ? CENTRE_LIMIT : min_int(tile->step * 5 / 8, CENTRE_LIMIT);
  }
  memcpy(&tile->limits, limits, sizeof limits), memcpy(&tile->centre, centre, sizeof centre);
}

int KERNEL(refine_tile)(const Tables *tables, const Search *search, int layer, int planes, int rows, int columns,
                        const int16_t *goal, int16_t *picture, uint8_t *counts, int16_t *slots, int8_t *summary,
                        const int16_t *parent, const int8_t *parent_summary, const float *masking,
                        const int32_t *steps, const float *lambdas, int swap, Box box) {
  Workspace *work = aligned_alloc(64, sizeof *work);
  if (!work) return NO_MEMORY;
  size_t blocks = (size_t)rows * columns, first = (size_t)box.top * columns + box.left;
  size_t parent_size = (size_t)16 * ((rows + 1) / 2) * ((columns + 1) / 2);
  for (int p = 0; p < planes; p++) {
    Plane plane = {rows, columns, goal + 16 * p * blocks, parent ? parent + p * parent_size : NULL,
                   picture + 16 * p * blocks};
    Tile tile = {tables,
                 search,
                 sample_at(work, box, 4 * box.top - 2, 4 * box.left - 2),
                 counts + p * blocks + first,
                 slots + slot_index(blocks, p * MAX_TOKENS, first),
                 masking ? masking + first : NULL,
                 STRIDE,
                 columns,
                 blocks,
                 steps[p],
                 number_group(layer, p),
                 layer,
                 lambdas[p]};
    set_limits(&tile);
    find_residual(work, &tile, plane, box);
    start_plane(&work->summaries, p, box, parent_summary, rows, columns);
    load_summaries(&work->summaries, p, plane, box, summary);
    improve(work, &tile, p, swap);
    summarise_tile(work, tile, p);
    save_plane(&work->summaries, p, box, summary, rows, columns);
    save_picture(work, plane, box);
  }
  free(work);
  return OK;
}
