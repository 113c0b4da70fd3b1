// Chapter 4's constants and its choice of tables. bkmref/kernels/layered_data.py has the same names.
#pragma once
#include "layered/kernels.h"

enum {
  MAX_TOKENS = 24,
  MAX_TILE = 128,  // blocks on a side
  MAX_ACTIVITY = 63,
  MAX_GAIN = 4098,
  FAMILIES = 16,
  KINDS = 8 * FAMILIES,
  MEMBERS = 256,
  DIRECTIONS = 33,
  PRECISION = 11,
  HINTS = 128,  // for a table: one for every 16 slots
  MAX_STATES = 16,
  // The number tables of one group.
  NEXT_GAIN = 64,
  WAKE_COUNT = 128,
  GAP = 144,
  GROUP_TABLES = 160,
  // Tables.starts holds the number, kind and member tables in turn, each with its total at the end.
  NUMBER_TABLES = 6 * GROUP_TABLES,
  KIND_TABLES = 4 * DIRECTIONS,
  KIND_STARTS = NUMBER_TABLES * 17,
  MEMBER_STARTS = KIND_STARTS + KIND_TABLES * (KINDS + 1),
};

enum { DEPTH, LOW, HIGH, MEAN, MATRIX = MEAN + 3 };  // the fields of a `colour` array
enum { OK = 0, BAD_STREAM = -1, BAD_WAKE = -2, NEEDS_ROOM = -3, NO_MEMORY = -4 };

INLINE int magnitude(int value) { return value < 0 ? -value : value; }
INLINE int phase_row(int phase) { return phase & 1; }
INLINE int phase_column(int phase) { return (phase ^ phase >> 1) & 1; }

INLINE int number_symbol(int number) { return min_int(number, 35 - __builtin_clz(max_int(number - 3, 1))); }
INLINE int extra_bits(int symbol) { return max_int(symbol - 4, 0); }
INLINE int least_number(int symbol) { return min_int(symbol, 4) + (1 << extra_bits(symbol)) - 1; }

INLINE int number_group(int layer, int plane) { return (3 * (plane > 0) + min_int(layer, 2)) * GROUP_TABLES; }
INLINE int gain_class(int symbol) { return (symbol > 1) + (symbol > 2) + (symbol > 4); }
INLINE int kind_table(int slot, int symbol, int direction) {
  return (2 * (slot > 0) + (symbol > 1)) * DIRECTIONS + direction;
}
INLINE int member_context(int layer, int slot, int symbol) {
  return 8 * (layer > 0) + 4 * (slot > 0) + gain_class(symbol);
}
INLINE int next_gain_table(int symbol, int level) { return NEXT_GAIN + 4 * symbol + (level >> 2); }

INLINE int amplitude(int gain, int step) {
  return min_int((2 * magnitude(gain) + 1) * step >> 1, 32767) * ((gain > 0) - (gain < 0));
}

// Where a block's token is in a plane's slots: its atom, and then its gain.
INLINE size_t slot_index(size_t blocks, int slot, size_t block) { return 2 * (slot * blocks + block); }
