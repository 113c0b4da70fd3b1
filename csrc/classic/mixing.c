// Clause 5.7: the context-mixing coder. One function codes in both directions.
#include "kernels.h"

#include <stdlib.h>

// MAX_WEIGHT keeps the sum of eight weighted inputs within 32 bits.
enum { INPUTS = 8, MAX_BITS = 17, MAX_COUNT = 63, MAX_WEIGHT = (1 << 17) - 1 };

typedef struct {
  const int16_t *squash, *stretch, *rates;
  int32_t *counters, *weights;
  int table_bits;
} Model;

// Clause 5.5. An encoder keeps the low end of its range in `code`, and writes digits that may hold a carry.
typedef struct {
  uint64_t range, code, position, stream_size;
  const uint8_t *stream;
  uint16_t *digits;
} Coder;

typedef struct {
  int west, north, north_west, north_east;
} Neighbours;

INLINE int bit_length(uint32_t value) { return 63 - __builtin_clzll(2 * (uint64_t)value + 1); }

// Two steps an octave, which are a float's exponent and first fraction bit.
INLINE int scale(int value) {
  float size = (float)(abs(value) + 1);
  int32_t bits;
  memcpy(&bits, &size, sizeof bits);
  return ((bits >> 22) - 254) * (value < 0 ? -1 : 1);
}

INLINE uint32_t hash(int kind, int input, int context) {
  uint32_t value = (uint32_t)(context * 64 + kind * INPUTS + input + 1) * 0x9E3779B1u;
  return (value ^ value >> 15) * 0x85EBCA6Bu;
}

INLINE Neighbours neighbours(const int32_t *at, int x, int has_north, int columns, int lone) {
  if (!has_north) {
    int west = x ? at[-1] : lone;
    return (Neighbours){west, west, west, west};
  }
  const int32_t *above = at - columns;
  return (Neighbours){x ? at[-1] : *above, *above, above[-(x > 0)], above[x + 1 < columns]};
}

INLINE int code_bit(Coder *coder, int decoding, int probability, int bit) {
  uint64_t bound = (coder->range >> 12) * (uint64_t)(4096 - probability);
  if (decoding) bit = coder->code >= bound;
  coder->code += bit ? (decoding ? -bound : bound) : 0;
  coder->range = bit ? coder->range - bound : bound;
  for (; coder->range < 1 << 24; coder->range <<= 8, coder->position++) {
    if (decoding) {
      coder->code =
          coder->code << 8 | (coder->position < coder->stream_size ? coder->stream[coder->position] : 0);
    } else {
      *coder->digits++ = (uint16_t)(coder->code >> 24);
      coder->code = (coder->code & 0xFFFFFF) << 8;
    }
  }
  return bit;
}

// Clause 5.7.4. A counter is lean * 64 + count. The loops without look-ups vectorise.
INLINE int decide(const Model *model, Coder *coder, int decoding, const uint32_t *slots,
                  int32_t *restrict weights, int bit) {
  int32_t counters[INPUTS], inputs[INPUTS], rates[INPUTS], sum = 0;
  for (int i = 0; i < INPUTS; i++) {
    counters[i] = model->counters[slots[i]];
    inputs[i] = model->stretch[(counters[i] >> 10) + 2048];
    rates[i] = model->rates[counters[i] & 63];
  }
#pragma GCC unroll 1
  for (int i = 0; i < INPUTS; i++) sum += weights[i] * inputs[i];
  int probability = model->squash[clamp_int(sum >> 16, -2048, 2047) + 2048];
  bit = code_bit(coder, decoding, probability, bit);
  int error = (bit << 12) - probability, target = bit * 65535 - 32768;
#pragma GCC unroll 1
  for (int i = 0; i < INPUTS; i++) {
    weights[i] = clamp_int(weights[i] + ((inputs[i] * error + 1024) >> 11), -MAX_WEIGHT, MAX_WEIGHT);
    counters[i] += ((target - (counters[i] >> 6)) * rates[i] >> 15) * 64 + ((counters[i] & 63) < MAX_COUNT);
  }
  for (int i = 0; i < INPUTS; i++) model->counters[slots[i]] = counters[i];
  return bit;
}

INLINE int side(int neighbour, int value, int place) {
  return clamp_int(((neighbour - value) >> place) + 1, 0, 3);
}

// Clauses 5.7.2 and 5.7.3.
INLINE void code_plane(const Model *model, Coder *coder, int decoding, int32_t *values, const int32_t *guide,
                       int columns, int period, int limit, int kind, int64_t start, int64_t stop) {
  int bits = bit_length((uint32_t)limit - 1), shift = 32 - model->table_bits;
  int x = (int)(start % columns), row = (int)(start / columns % period);
  for (int64_t index = start; index < stop && !(decoding && coder->position > coder->stream_size); index++) {
    Neighbours n = neighbours(values + index, x, row, columns, limit / 2);
    Neighbours g = guide ? neighbours(guide + index, x, row, columns, limit / 2) : (Neighbours){0};
    int guiding = guide ? guide[index] : 0;
    int west = n.west - g.west, north = n.north - g.north, north_west = n.north_west - g.north_west;
    int activity =
        bit_length(abs(n.west - n.north_west) + abs(n.north - n.north_west) + abs(n.north - n.north_east));
    int contexts[INPUTS] = {0, n.west,   n.north,  guiding,
                            0, activity, activity, bit_length(abs(west - north))};
    int guesses[3] = {n.west + n.north + ((n.north_east - n.north_west) >> 1),
                      2 * (guiding + west + north - north_west), 2 * guiding + west + north};
    uint32_t bases[INPUTS], slots[INPUTS];
#pragma GCC unroll 1
    for (int i = 0; i < INPUTS; i++) bases[i] = hash(kind, i, contexts[i]) >> shift;
    int value = 0;
    for (int place = bits - 1; place >= 0; place--) {
      int middle = value + (1 << place), node = ((1 << bits) + value) >> (place + 1);
      if (middle >= limit) continue;
      int offsets[INPUTS] = {node, node, node, node};
      offsets[4] = 256 * place + side(n.west, value, place) + 4 * side(n.north, value, place) +
                   16 * side(n.north_west, value, place) + 64 * side(n.north_east, value, place);
      for (int i = 0; i < 3; i++) offsets[5 + i] = 128 * place + 64 + scale(guesses[i] + 1 - 2 * middle);
      for (int i = 0; i < INPUTS; i++) slots[i] = (bases[i] + (uint32_t)offsets[i]) & (UINT32_MAX >> shift);
      int32_t *weights = model->weights + (kind * MAX_BITS + place) * INPUTS;
      value += decide(model, coder, decoding, slots, weights, !decoding && values[index] >= middle) << place;
    }
    if (decoding) values[index] = value;
    if (++x == columns) x = 0, row = row + 1 < period ? row + 1 : 0;
  }
}

int64_t KERNEL(mix_encode)(const int16_t *tables, int32_t *counters, int table_bits, int32_t *weights,
                           uint64_t *state, int32_t *values, const int32_t *guide, int columns, int period,
                           int limit, int kind, int64_t start, int64_t stop, uint16_t *digits) {
  Model model = {tables, tables + 4096, tables + 8192, counters, weights, table_bits};
  Coder coder = {state[0], state[1], .digits = digits};
  code_plane(&model, &coder, 0, values, guide, columns, period, limit, kind, start, stop);
  state[0] = coder.range, state[1] = coder.code;
  return coder.digits - digits;
}

int64_t KERNEL(mix_decode)(const int16_t *tables, int32_t *counters, int table_bits, int32_t *weights,
                           uint64_t *state, int32_t *values, const int32_t *guide, int columns, int period,
                           int limit, int kind, int64_t start, int64_t stop, const uint8_t *stream,
                           int64_t stream_size) {
  Model model = {tables, tables + 4096, tables + 8192, counters, weights, table_bits};
  Coder coder = {state[0], state[1], state[2], (uint64_t)stream_size, stream};
  code_plane(&model, &coder, 1, values, guide, columns, period, limit, kind, start, stop);
  int64_t used = (int64_t)(coder.position - state[2]);
  state[0] = coder.range, state[1] = coder.code, state[2] = coder.position;
  return used;
}
