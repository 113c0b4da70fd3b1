// Chapter 3: rANS streams, one symbol at a time. bkmref/kernels/reference/rans.py is the same in Python.
// States are the caller's own variables, so that any number of them can share a stream.
#pragma once
#include "common.h"

#define RANS_LOW 65536u  // the least that a state can be, and what it is at the end of a stream

// Reading is safe on any bytes: past the end it gives zeros, and rans_finished() then says no.
typedef struct {
  const uint8_t *bytes;
  size_t size, position;
} RansReader;

INLINE uint32_t rans_peek_word(const RansReader *reader) {
  if (reader->position + 2 > reader->size) return 0;
  const uint8_t *word = reader->bytes + reader->position;
  return word[0] | (uint32_t)word[1] << 8;
}

// The caller refuses a state below RANS_LOW.
INLINE uint32_t rans_read_state(RansReader *reader) {
  uint32_t state = 0;
  for (int shift = 0; shift < 32; shift += 16, reader->position += 2) state |= rans_peek_word(reader) << shift;
  return state;
}

INLINE uint32_t rans_refill(RansReader *reader, uint32_t state) {
  uint32_t low = state < RANS_LOW, refilled = state << 16 | rans_peek_word(reader);
  reader->position += 2 * low;
  return low ? refilled : state;
}

// For a caller that knows a word to be left. The arithmetic keeps compilers from making a branch of it.
INLINE uint32_t rans_refill_unchecked(const uint8_t **word, uint32_t state) {
  uint64_t low = -(uint64_t)(state < RANS_LOW), next = (*word)[0] | (uint32_t)(*word)[1] << 8;
  *word += low & 2;
  return state << (low & 16) | (next & low);
}

INLINE uint32_t rans_slot(uint32_t state, int precision) { return state & ((1u << precision) - 1); }

// Clause 3.2, once the caller has found the symbol that holds rans_slot().
INLINE void rans_advance(RansReader *reader, uint32_t *state, uint32_t start, uint32_t frequency, int precision) {
  *state = rans_refill(reader, frequency * (*state >> precision) + rans_slot(*state, precision) - start);
}

// Clause 3.3.
INLINE uint32_t rans_read_bits(RansReader *reader, uint32_t *state, int count) {
  uint32_t value = rans_slot(*state, count);
  *state = rans_refill(reader, *state >> count);
  return value;
}

INLINE int rans_finished(const RansReader *reader, uint32_t state) {
  return state == RANS_LOW && reader->position == reader->size;
}

// Writing goes from the last symbol to the first, with states that begin as RANS_LOW. `*words` moves down
// from the end of a buffer, which needs a word for each step and two for each state.
INLINE void rans_write(uint16_t **words, uint32_t *state, uint32_t start, uint32_t frequency, int precision) {
  uint32_t x = *state, full = (uint64_t)x >> (32 - precision) >= frequency;
  (*words)[-1] = (uint16_t)x;  // kept only if `full`: a branch here would be mispredicted
  *words -= full;
  x >>= 16 * full;
  *state = (x / frequency << precision) + x % frequency + start;
}

INLINE void rans_write_bits(uint16_t **words, uint32_t *state, uint32_t value, int count) {
  rans_write(words, state, value, 1, count);
}

INLINE void rans_write_state(uint16_t **words, uint32_t state) {
  *--*words = (uint16_t)(state >> 16);
  *--*words = (uint16_t)state;
}
