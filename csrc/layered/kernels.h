// The kernels of the layered profile. bkmref/kernels/reference/layered/ defines what each one does, and
// bkmref/kernels/layered_data.py the arrays that they take.
#pragma once
#include "common.h"

typedef struct {
  const int8_t *atoms, *directions;
  const uint16_t *starts, *first_shape;
  const uint8_t *kinds, *hints;
} Tables;

typedef struct {
  uint32_t column;
  uint16_t atom;
  int16_t gain;
} Token;

typedef struct {
  int32_t left, top, right, bottom;
} Box;

typedef struct {
  int32_t shape_count, cell_count, list_size, atom_price;
  const int8_t *probes, *candidates;
  const int32_t *probe_offsets, *candidate_offsets, *norms;
  const uint16_t *found_atoms;
  const uint8_t *permutations, *turned_directions;
  const uint8_t *gain_prices, *kind_prices, *member_prices, *listed_kind_prices, *listed_member_prices;
} Search;

int KERNEL(parse_tiles)(const Tables *tables, const uint8_t *data, const int64_t *sections, int layer, int planes,
                        int rows, int columns, int tile_size, Box box, const int8_t *parent_summary,
                        int8_t *summary, int32_t *row_starts, Token *tokens, int capacity);

int KERNEL(render)(const Tables *tables, const int32_t *row_starts, const Token *tokens, int first_row, int token_rows,
                   const int32_t *above_starts, const Token *above, const int32_t *steps, int planes,
                   const int16_t *parent, Box parent_box, void *picture, Box box, int top, int bottom,
                   const int32_t *colour, int channels);

int KERNEL(list_symbols)(const Tables *tables, const uint8_t *counts, const int16_t *slots,
                         int layer, int planes, int rows, int columns, Box box, const int8_t *parent_summary,
                         int8_t *summary, uint32_t *codes);

int KERNEL(pack_symbols)(const Tables *tables, const uint32_t *codes, int count, int states, uint16_t *end);

void KERNEL(split_planes)(const void *pixels, int height, int width, int planes, const int32_t *colour,
                          const int32_t *matrix, const int16_t *picture, int16_t *goal, int top, int bottom);

int KERNEL(pass_error_down)(const int16_t *goal, const int16_t *picture, int planes, int height, int width,
                            int16_t *coarse_goal, const int16_t *coarse_picture, int coarse_height,
                            int coarse_width, int top, int bottom);

int KERNEL(measure_busyness)(const int16_t *plane, int rows, int columns, float floor, float *busyness, int top,
                             int bottom);

int KERNEL(refine_tile)(const Tables *tables, const Search *search, int layer, int planes, int rows, int columns,
                        const int16_t *goal, int16_t *picture, uint8_t *counts, int16_t *slots, int8_t *summary,
                        const int16_t *parent, const int8_t *parent_summary, const float *masking,
                        const int32_t *steps, const float *lambdas, int swap, Box box);

void KERNEL(sum_shapes)(const int16_t *error, int rows, int columns, const uint8_t *counts,
                        const int16_t *slots, int step, int64_t *sums, int64_t *weights);
