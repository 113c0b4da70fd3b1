// Clause 4.9 in reverse: from a tile's tokens to a list of codes, and from codes to a section.
#include <stdlib.h>

#include "layered/contexts.h"
#include "rans.h"

// A code is an index into Tables.starts, or raw bits under their count. Its state is in its top four bits.
enum { RAW = 1 << 27, COUNT_SHIFT = 16, LANE_SHIFT = 28 };

typedef struct {
  const Tables *tables;
  const uint8_t *counts;  // `counts` and `slots` start at the tile's first block, in the plane in hand
  const int16_t *slots;
  size_t columns, layer_blocks;
  uint32_t *codes;
  Summaries summaries;
  BlockList blocks;
  uint16_t numbers[MAX_PHASE];  // gaps, or each block's gain table
  uint16_t positions[MAX_PHASE];  // where each block with a token was in the list of gains
} Writer;

INLINE uint32_t in_lane(int index, uint32_t code) { return (uint32_t)index << LANE_SHIFT | code; }
INLINE uint32_t raw_code(int count, int value) { return RAW | count << COUNT_SHIFT | value; }

static void list_numbers(Writer *writer, int table, const uint16_t *numbers, int count) {
  for (int i = 0; i < count; i++) {
    int symbol = number_symbol(numbers[i]);
    writer->codes[i] = in_lane(i, 17 * table + symbol);
    writer->codes[count + i] = in_lane(i, raw_code(extra_bits(symbol), numbers[i] - least_number(symbol)));
  }
  writer->codes += 2 * count;
}

// Adds the sleeping blocks that have tokens to the `listed` ones, and returns how many.
static int wake_blocks(Writer *writer, int group, int phase, const uint64_t *asleep, int listed) {
  int sleepers = count_sleepers(&writer->summaries, phase, listed), columns = writer->summaries.columns;
  uint16_t count = 0;
  int8_t counts[MAX_TILE + 1] = {0};  // a copy, since whole vectors would read past a layer's last row
  for (int row = phase_row(phase), passed = 0, next = 0; row < writer->summaries.rows; row += 2) {
    uint64_t occupied = 0;
    memcpy(counts, writer->counts + row * writer->columns, columns);
    for (int i = 0; 2 * i < columns; i += LANES)
      occupied |= (uint64_t)positive_lanes(weigh_pairs(counts + phase_column(phase) + 2 * i, 1, 0)) << i;
    for (uint64_t bits = occupied & asleep[row / 2]; bits; bits &= bits - 1) {
      int index = passed + __builtin_popcountll(asleep[row / 2] & ((bits & -bits) - 1));
      writer->blocks.place[listed + count] = 256 * row + 2 * __builtin_ctzll(bits) + phase_column(phase);
      writer->blocks.context[listed + count] = 0;
      writer->numbers[count++] = index - next;
      next = index + 1;
    }
    passed += __builtin_popcountll(asleep[row / 2]);
  }
  if (sleepers) list_numbers(writer, group + WAKE_COUNT + number_symbol(sleepers), &count, 1);
  if (count) list_numbers(writer, group + GAP + number_symbol(sleepers / count), writer->numbers, count);
  return count;
}

static void list_phase(Writer *writer, int layer, int plane, int phase) {
  uint64_t asleep[MAX_TILE / 2];
  int16_t *places = writer->blocks.place, *contexts = writer->blocks.context;
  uint16_t *gain_tables = writer->numbers;
  int group = number_group(layer, plane),
      listed = list_blocks(&writer->summaries, plane, phase, &writer->blocks, asleep);
  listed += wake_blocks(writer, group, phase, asleep, listed);
  for (int i = 0; i < listed; i++) gain_tables[i] = group + 16 * phase + (contexts[i] & 15);

  Tables tables = *writer->tables;
  const uint8_t *counts = writer->counts;
  size_t columns = writer->columns;
  for (int slot = 0, count; slot < MAX_TOKENS && listed; slot++, listed = count) {
    const int16_t *slots = writer->slots + slot_index(writer->layer_blocks, slot, 0);
    uint32_t *gain_codes = writer->codes;
    count = 0;
    for (int i = 0; i < listed; i++) {  // every gain is 0 until the next loop says otherwise
      int place = places[i];
      gain_codes[i] = in_lane(i, 17 * gain_tables[i]);
      places[count] = place, contexts[count] = contexts[i], writer->positions[count] = i;
      count += counts[(place >> 8) * columns + (place & 255)] > slot;
    }
    uint32_t *kind_codes = gain_codes + listed, *member_codes = kind_codes + count, *raw_codes = member_codes + count;
    for (int i = 0; i < count; i++) {
      int row = places[i] >> 8, column = places[i] & 255;
      const int16_t *token = slots + 2 * (row * columns + column);
      int atom = token[0], size = magnitude(token[1]), symbol = number_symbol(size), kind = tables.kinds[atom];
      int member_table = member_context(layer, slot, symbol) * FAMILIES + kind / 8;
      gain_codes[writer->positions[i]] += symbol;
      kind_codes[i] = in_lane(i, KIND_STARTS + kind_table(slot, symbol, contexts[i] >> 4) * (KINDS + 1) + kind);
      member_codes[i] =
          in_lane(i, MEMBER_STARTS + member_table * (MEMBERS + 1) + atom / 8 - tables.first_shape[kind / 8]);
      raw_codes[i] = in_lane(i, raw_code(1 + extra_bits(symbol), 2 * (size - least_number(symbol)) + (token[1] < 0)));
      gain_tables[i] = group + next_gain_table(symbol, contexts[i] & 15);
      summarise(summary_at(&writer->summaries, plane, row, column), !slot, size, tables.directions + 2 * kind);
    }
    writer->codes = raw_codes + count;
  }
}

int KERNEL(list_symbols)(const Tables *tables, const uint8_t *counts, const int16_t *slots,
                         int layer, int planes, int rows, int columns, Box box, const int8_t *parent_summary,
                         int8_t *summary, uint32_t *codes) {
  Writer *writer = malloc(sizeof *writer);
  if (!writer) return NO_MEMORY;
  size_t blocks = (size_t)rows * columns, first = (size_t)box.top * columns + box.left;
  writer->tables = tables, writer->codes = codes;
  writer->columns = columns, writer->layer_blocks = blocks;
  for (int plane = 0; plane < planes; plane++) {
    writer->counts = counts + plane * blocks + first;
    writer->slots = slots + slot_index(blocks, plane * MAX_TOKENS, first);
    start_plane(&writer->summaries, plane, box, parent_summary, rows, columns);
    for (int phase = 0; phase < 4; phase++) list_phase(writer, layer, plane, phase);
    save_plane(&writer->summaries, plane, box, summary, rows, columns);
  }
  int count = writer->codes - codes;
  free(writer);
  return count;
}

// Returns the number of words, which end at `end`.
int KERNEL(pack_symbols)(const Tables *tables, const uint32_t *codes, int count, int states, uint16_t *end) {
  uint32_t state[MAX_STATES];
  for (int i = 0; i < states; i++) state[i] = RANS_LOW;
  uint16_t *words = end;
  for (size_t i = count; i-- > 0;) {
    uint32_t code = codes[i] & (RAW - 1), *x = state + (codes[i] >> LANE_SHIFT & (states - 1));
    if (codes[i] & RAW) {
      rans_write_bits(&words, x, code & 0xFFFF, code >> COUNT_SHIFT);
    } else {
      const uint16_t *start = tables->starts + code;
      rans_write(&words, x, start[0], start[1] - start[0], PRECISION);
    }
  }
  for (int i = states - 1; i >= 0; i--) rans_write_state(&words, state[i]);
  return end - words;
}
