// The encoder's one move: take a token out of a block, and put back the best of nothing, the same atom with a
// new gain, and the atom that a search finds. Blocks of a phase do not overlap, so a batch of them goes through
// each stage together, and the processor overlaps their long chains of latency.
#pragma once
#include <math.h>

#include "layered/contexts.h"
#include "layered/pyramid.h"

enum { BATCH = 16, CENTRE_LIMIT = 16383, QUERY_LIMIT = 4095, MAX_WEIGHT = 1 << 22 };
#define QUERY_NORM 90.0f

typedef struct {
  uint8_t row, column, level, direction;
} Block;

// One plane of one tile. The pointers start at its first block.
typedef struct {
  const Tables *tables;
  const Search *search;
  int16_t *residual;  // at the corner of the first block's patch
  uint8_t *counts;
  int16_t *slots;
  const float *masking;
  ptrdiff_t stride;
  size_t columns, layer_blocks;
  int step, number_group, layer;
  float lambda;
  Patch limits, centre;  // how much of each residual sample a visit sees; all ones in the block itself
} Tile;

typedef struct {
  Patch seen;
  _Alignas(64) uint8_t query[64];
  Block block;
  int16_t *token;
  float lambda;
  int32_t slot, weight, likely_symbol, probe;
  int32_t atom, gain, found;        // the token taken out, and what the search finds
  int32_t gain_table, next_symbol;  // what the tokens before and after it contribute to its price
} Visit;

typedef struct {
  double profit[BATCH];
  int32_t atom[BATCH], gain[BATCH];
} Choices;

INLINE int16_t *patch_at(const Tile *tile, Block block) {
  return tile->residual + 4 * (block.row * tile->stride + block.column);
}
INLINE size_t block_index(const Tile *tile, Block block) { return block.row * tile->columns + block.column; }

// In eighths of a bit, over having no token here, and without the atom.
INLINE int gain_price(const Tile *tile, const Visit *visit, int symbol) {
  const uint8_t *prices = tile->search->gain_prices + 16 * tile->number_group;
  return prices[16 * visit->gain_table + symbol] - prices[16 * visit->gain_table + visit->next_symbol] +
         prices[16 * next_gain_table(symbol, visit->block.level) + visit->next_symbol];
}

// Returns whether the visit should go on: a new token needs enough energy in its block to pay for itself.
INLINE int take_out(const Tile *tile, Block block, int slot, int growing, Visit *visit) {
  size_t at = block_index(tile, block), next = slot_index(tile->layer_blocks, 1, 0);
  int16_t *token = tile->slots + slot_index(tile->layer_blocks, slot, at);
  visit->block = block, visit->slot = slot, visit->token = token;
  visit->lambda = tile->masking ? tile->lambda * tile->masking[at] : tile->lambda;
  visit->atom = growing ? 0 : token[0], visit->gain = growing ? 0 : token[1];
  visit->gain_table =
      slot ? next_gain_table(number_symbol(magnitude((token - next)[1])), block.level) : 48 + block.level;
  int followed = !growing && tile->counts[at] > slot + 1;
  visit->next_symbol = growing ? 0 : number_symbol(magnitude(token[followed * next + 1]) * followed);
  const int16_t *patch = patch_at(tile, block);
  Vector size = splat(amplitude(visit->gain, tile->step)), centre[PATCH_VECTORS];
  for (int k = 0; k < PATCH_VECTORS; k++) {
    Vector seen = clamp(load_rows(patch + k * VECTOR_ROWS * tile->stride, tile->stride), tile->limits.part[k]);
    visit->seen.part[k] = growing ? seen : add(seen, token_part(tile->tables->atoms, visit->atom, k, size));
    centre[k] = clamp(seen, splat(QUERY_LIMIT)) & tile->centre.part[k];
  }
  return !growing ||
         (float)dot(centre, centre, PATCH_VECTORS) >=
             visit->lambda * (float)(tile->search->atom_price + gain_price(tile, visit, 1));
}

// Scales what a visit sees to seven bits, and its lambda to match.
INLINE void make_query(const Tile *tile, Visit *visit) {
  Vector parts[PATCH_VECTORS];
  for (int k = 0; k < PATCH_VECTORS; k++) parts[k] = clamp(visit->seen.part[k], splat(QUERY_LIMIT));
  float norm = sqrtf((float)(dot(parts, parts, PATCH_VECTORS) + 256));
  int factor = (int)(4096 * QUERY_NORM / norm);
  for (int k = 0; k < PATCH_VECTORS; k++)
    store_bytes(visit->query + k * LANES, clamp(scale(parts[k] * 8, splat(factor)), splat(63)) + 64);
  float weight = visit->lambda * (float)(factor * factor) * (1.0f / 1536);
  visit->weight = (int)(weight < MAX_WEIGHT ? weight : MAX_WEIGHT);
  float gain = norm * 0.625f / (float)tile->step;
  visit->likely_symbol = min_int((int)gain, 5);
}

INLINE int best_index(const uint8_t *query, AtomList list) { return ~best_score(query, list) & INDEX_MASK; }

// The nearest probe names a cell, and the symmetry that turns the query towards that cell's list.
INLINE void find_cell(const Search *search, Visit *visit) {
  visit->probe = best_index(
      visit->query, (AtomList){search->probes, search->probe_offsets, {NULL, NULL}, 0, 8 * search->cell_count, 1});
  permute_bytes(visit->query, visit->query, search->permutations + 64 * (visit->probe % 8));
}

INLINE void find_atom(const Tile *tile, Visit *visit) {
  int slot = visit->slot;
  const Search *search = tile->search;
  size_t symmetry = visit->probe % 8, list = visit->probe / 8 * search->list_size,
         lists = search->cell_count * search->list_size;
  int kinds =
      kind_table(slot, visit->likely_symbol, search->turned_directions[symmetry * DIRECTIONS + visit->block.direction]);
  int members = member_context(tile->layer, slot, visit->likely_symbol);
  AtomList atoms = {
      search->candidates + 64 * list,
      search->candidate_offsets + list,
      {search->listed_kind_prices + kinds * lists + list, search->listed_member_prices + members * lists + list},
      visit->weight,
      search->list_size,
      0};

  visit->found = search->found_atoms[symmetry * lists + list + best_index(visit->query, atoms)];
}

// Tries the two gains nearest to each atom's best fit. Profit is the fall in squared error, less lambda * bits.
// Only the loop that looks up prices is scalar.
INLINE void try_atoms(const Tile *tile, const Visit *visits, int batch, int found, Choices *best) {
  const Search *search = tile->search;
  int32_t atoms[BATCH] = {0}, products[BATCH] = {0}, norms[BATCH], lower[BATCH], symbols[2][BATCH],
          prices[2][BATCH] = {0};
  float lambdas[BATCH] = {0}, step = tile->step;
  for (int i = 0; i < BATCH; i++) norms[i] = 1;
  for (int i = 0; i < batch; i++) {
    Vector parts[PATCH_VECTORS];
    atoms[i] = found ? visits[i].found : visits[i].atom, lambdas[i] = visits[i].lambda;
    for (int k = 0; k < PATCH_VECTORS; k++) parts[k] = atom_part(tile->tables->atoms, atoms[i], k);
    products[i] = dot(visits[i].seen.part, parts, PATCH_VECTORS), norms[i] = search->norms[atoms[i] >> 3];
  }
  for (int i = 0; i < BATCH; i++) {
    float fit = (float)magnitude(products[i]) * 128 / ((float)norms[i] * step);
    lower[i] = clamp_int((int)(fit - 0.5f), 1, MAX_GAIN - 1);
    for (int k = 0; k < 2; k++) symbols[k][i] = number_symbol(lower[i] + k);
  }
  for (int i = 0; i < batch; i++) {
    const Visit *visit = visits + i;
    const uint8_t *kind_prices = search->kind_prices + tile->tables->kinds[atoms[i]],
                  *member_prices = search->member_prices + (atoms[i] >> 3);
    for (int k = 0; k < 2; k++) {
      int symbol = symbols[k][i];
      prices[k][i] = gain_price(tile, visit, symbol) +
                     kind_prices[kind_table(visit->slot, symbol, visit->block.direction) * KINDS] +
                     member_prices[member_context(tile->layer, visit->slot, symbol) * search->shape_count];
    }
  }
  for (int k = 0; k < 2; k++) {
    for (int i = 0; i < BATCH; i++) {
      int gain = lower[i] + k;
      double size = min_int((2 * gain + 1) * tile->step >> 1, 32767);
      double profit =
          size * (256.0 * magnitude(products[i]) - size * norms[i]) / 16384 - lambdas[i] * (float)prices[k][i];
      int better = profit > best->profit[i];
      best->profit[i] = better ? profit : best->profit[i];
      best->atom[i] = better ? atoms[i] : best->atom[i];
      best->gain[i] = better ? (products[i] < 0 ? -gain : gain) : best->gain[i];
    }
  }
}

INLINE void exchange(int16_t *a, int16_t *b) {
  int32_t first, second;
  memcpy(&first, a, 4), memcpy(&second, b, 4), memcpy(a, &second, 4), memcpy(b, &first, 4);
}

// Updates the residual, and keeps the block's tokens in order of size.
INLINE void put_back(const Tile *tile, const Visit *visit, int growing, int atom, int gain) {
  const int8_t *atoms = tile->tables->atoms;
  Vector before = splat(amplitude(visit->gain, tile->step)), after = splat(amplitude(gain, tile->step));
  for (int k = 0; k < PATCH_VECTORS; k++) {
    int16_t *rows = patch_at(tile, visit->block) + k * VECTOR_ROWS * tile->stride;
    Vector residual = subtract(load_rows(rows, tile->stride), token_part(atoms, atom, k, after));
    store_rows(rows, tile->stride, growing ? residual : add(residual, token_part(atoms, visit->atom, k, before)));
  }
  uint8_t *count = tile->counts + block_index(tile, visit->block);
  size_t next = slot_index(tile->layer_blocks, 1, 0);
  int16_t *token = visit->token;
  int slot = visit->slot, size = magnitude(gain), last = *count + growing - 1;
  token[0] = atom, token[1] = gain;
  for (; slot && magnitude((token - next)[1]) < size; slot--, token -= next) exchange(token, token - next);
  for (; slot < last && magnitude(token[next + 1]) > size; slot++, token += next) exchange(token, token + next);
  *count = last + (size > 0);
}

// Visits slot `slot` of each block, or a new last slot if `growing`. Leaves at the front of `blocks` those to
// visit again, and returns how many: the blocks that grew, or else those that have a further token.
INLINE int visit_blocks(const Tile *tile, Block *blocks, int count, int slot, int growing, int searching) {
  int kept = 0;
  for (int next = 0; next < count;) {
    Visit visits[BATCH];
    int batch = 0;
    for (; next < count && batch < BATCH; next++) {
      if (growing) slot = tile->counts[block_index(tile, blocks[next])];
      if (slot < MAX_TOKENS) batch += take_out(tile, blocks[next], slot, growing, visits + batch);
    }
    Choices best = {0};
    if (!growing) try_atoms(tile, visits, batch, 0, &best);
    if (searching) {
      for (int i = 0; i < batch; i++) make_query(tile, visits + i);
      for (int i = 0; i < batch; i++) find_cell(tile->search, visits + i);
      for (int i = 0; i < batch; i++) find_atom(tile, visits + i);
      try_atoms(tile, visits, batch, 1, &best);
    }
    int changed[BATCH + 1], changes = 0;
    for (int i = 0; i < batch; i++) {
      changed[changes] = i;
      changes += (best.gain[i] != visits[i].gain) | (best.atom[i] != visits[i].atom);
    }
    for (int *i = changed; i < changed + changes; i++)
      put_back(tile, visits + *i, growing, best.atom[*i], best.gain[*i]);
    for (int i = 0; i < batch; i++) {
      blocks[kept] = visits[i].block;
      kept += tile->counts[block_index(tile, visits[i].block)] > visits[i].slot + !growing;
    }
  }
  return kept;
}
