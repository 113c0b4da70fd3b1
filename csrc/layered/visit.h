// The encoder's one move: take a token out of a block, and put back the best of nothing, the same atom with a
// new gain, and the atom that a search finds. Blocks of a phase do not overlap, so a batch of them goes through
// each stage together, and the processor overlaps their long chains of latency.
#pragma once
#include <math.h>

#include "layered/contexts.h"
#include "layered/pyramid.h"

enum { BATCH = 16, CENTRE_LIMIT = 16383, QUERY_LIMIT = 4095, MAX_WEIGHT = 1 << 22, ATOM_PRICE = 72 };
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
  int32_t weight, likely_symbol, probe;
  int32_t atom, gain, found;        // the token taken out, and what the search finds
  int32_t gain_table, next_symbol;  // what the tokens before and after it contribute to its price
} Visit;

typedef struct {
  int64_t profit;
  int atom, gain;
} Choice;

INLINE int16_t *patch_at(const Tile *tile, Block block) { return tile->residual + 4 * (block.row * tile->stride + block.column); }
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
  visit->block = block, visit->token = token;
  visit->lambda = tile->masking ? tile->lambda * tile->masking[at] : tile->lambda;
  visit->atom = growing ? 0 : token[0], visit->gain = growing ? 0 : token[1];
  visit->gain_table = slot ? next_gain_table(number_symbol(magnitude((token - next)[1])), block.level) : 48 + block.level;
  int followed = !growing && tile->counts[at] > slot + 1;
  visit->next_symbol = growing ? 0 : number_symbol(magnitude(token[followed * next + 1]) * followed);
  const int16_t *patch = patch_at(tile, block);
  Vector size = splat(amplitude(visit->gain, tile->step)), centre[PATCH_VECTORS];
  for (int k = 0; k < PATCH_VECTORS; k++) {
    Vector seen = clamp(load_rows(patch + k * VECTOR_ROWS * tile->stride, tile->stride), tile->limits.part[k]);
    visit->seen.part[k] = growing ? seen : add(seen, token_part(tile->tables->atoms, visit->atom, k, size));
    centre[k] = clamp(seen, splat(QUERY_LIMIT)) & tile->centre.part[k];
  }
  return !growing || (float)dot(centre, centre, PATCH_VECTORS) >= visit->lambda * (float)(ATOM_PRICE + gain_price(tile, visit, 1));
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
  visit->probe = best_index(visit->query, (AtomList){search->probes, search->probe_offsets, {NULL, NULL}, 0, 8 * search->cell_count});
  permute_bytes(visit->query, visit->query, search->permutations + 64 * (visit->probe % 8));
}

INLINE void find_atom(const Tile *tile, int slot, Visit *visit) {
  const Search *search = tile->search;
  size_t symmetry = visit->probe % 8, list = visit->probe / 8 * search->list_size, lists = search->cell_count * search->list_size;
  int kinds = kind_table(slot, visit->likely_symbol, search->turned_directions[symmetry * DIRECTIONS + visit->block.direction]);
  int members = member_context(tile->layer, slot, visit->likely_symbol);
  AtomList atoms = {search->candidates + 64 * list, search->candidate_offsets + list,
                    {search->listed_kind_prices + kinds * lists + list, search->listed_member_prices + members * lists + list},
                    visit->weight, search->list_size};

  visit->found = search->found_atoms[symmetry * lists + list + best_index(visit->query, atoms)];
}

// Tries the two gains nearest to the atom's best fit. Profit is the fall in squared error, less lambda * bits.
INLINE void try_atom(const Tile *tile, const Visit *visit, int slot, int atom, Choice *best) {
  const Search *search = tile->search;
  Vector parts[PATCH_VECTORS];
  for (int k = 0; k < PATCH_VECTORS; k++) parts[k] = atom_part(tile->tables->atoms, atom, k);
  int product = dot(visit->seen.part, parts, PATCH_VECTORS), norm = search->norms[atom / 8], sign = product < 0 ? -1 : 1;
  float fit = (float)magnitude(product) * 128 / ((float)norm * (float)tile->step);
  int lower = clamp_int((int)(fit - 0.5f), 1, MAX_GAIN - 1);
  const uint8_t *kind_prices = search->kind_prices + tile->tables->kinds[atom];
  const uint8_t *member_prices = search->member_prices + atom / 8;
  for (int gain = lower; gain < lower + 2; gain++) {
    int symbol = number_symbol(gain);
    int price = gain_price(tile, visit, symbol) + kind_prices[kind_table(slot, symbol, visit->block.direction) * KINDS] +
                member_prices[member_context(tile->layer, slot, symbol) * search->shape_count];
    int64_t size = amplitude(gain, tile->step);
    int64_t profit = (size * (256 * (int64_t)magnitude(product) - size * norm) >> 14) - (int64_t)(visit->lambda * (float)price);
    int better = -(profit > best->profit);
    best->profit = profit > best->profit ? profit : best->profit;
    best->atom ^= (best->atom ^ atom) & better, best->gain ^= (best->gain ^ sign * gain) & better;
  }
}

INLINE void exchange(int16_t *a, int16_t *b) {
  int32_t first, second;
  memcpy(&first, a, 4), memcpy(&second, b, 4), memcpy(a, &second, 4), memcpy(b, &first, 4);
}

// Updates the residual, and keeps the block's tokens in order of size.
INLINE void put_back(const Tile *tile, const Visit *visit, int slot, int growing, Choice choice) {
  const int8_t *atoms = tile->tables->atoms;
  Vector before = splat(amplitude(visit->gain, tile->step)), after = splat(amplitude(choice.gain, tile->step));
  for (int k = 0; k < PATCH_VECTORS; k++) {
    int16_t *rows = patch_at(tile, visit->block) + k * VECTOR_ROWS * tile->stride;
    Vector residual = subtract(load_rows(rows, tile->stride), token_part(atoms, choice.atom, k, after));
    store_rows(rows, tile->stride, growing ? residual : add(residual, token_part(atoms, visit->atom, k, before)));
  }
  uint8_t *count = tile->counts + block_index(tile, visit->block);
  size_t next = slot_index(tile->layer_blocks, 1, 0);
  int16_t *token = visit->token;
  int size = magnitude(choice.gain), last = *count + growing - 1;
  token[0] = choice.atom, token[1] = choice.gain;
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
    Choice choices[BATCH];
    int batch = 0, slots[BATCH];
    for (; next < count && batch < BATCH; next++) {
      slots[batch] = growing ? tile->counts[block_index(tile, blocks[next])] : slot;
      if (slots[batch] < MAX_TOKENS) batch += take_out(tile, blocks[next], slots[batch], growing, visits + batch);
    }
    if (searching) {
      for (int i = 0; i < batch; i++) make_query(tile, visits + i);
      for (int i = 0; i < batch; i++) find_cell(tile->search, visits + i);
      for (int i = 0; i < batch; i++) find_atom(tile, slots[i], visits + i);
    }
    for (int i = 0; i < batch; i++) {
      choices[i] = (Choice){0};
      if (!growing) try_atom(tile, visits + i, slots[i], visits[i].atom, choices + i);
      if (searching) try_atom(tile, visits + i, slots[i], visits[i].found, choices + i);
    }
    int changed[BATCH], changes = 0;
    for (int i = 0; i < batch; i++) {
      changed[changes] = i;
      changes += (choices[i].gain != visits[i].gain) | (choices[i].atom != visits[i].atom);
    }
    for (int *i = changed; i < changed + changes; i++) put_back(tile, visits + *i, slots[*i], growing, choices[*i]);
    for (int i = 0; i < batch; i++) {
      blocks[kept] = visits[i].block;
      kept += tile->counts[block_index(tile, visits[i].block)] > slots[i] + !growing;
    }
  }
  return kept;
}
