// Clause 6.7: drawn tiles. One walk serves both ways: `encoding` is a constant wherever it is inlined.
// A pixel is its bytes as one little-endian integer.
#include "kernels.h"
#include "rans.h"
#include "tile.h"

enum { MEMORY_BITS = 14, NEW = 4, CALM_CONTEXT = 31, MAX_CALM_COUNT = 65535 };

typedef struct {
  uint64_t pattern[1 << MEMORY_BITS];
  uint32_t pattern_key[1 << MEMORY_BITS], palette_key[1 << MEMORY_BITS];
  uint16_t palette[1 << MEMORY_BITS];
} Memory;

typedef struct {
  Memory *memory;
  int source;
  uint32_t *symbols;  // when encoding: where the next goes
  RansReader reader;  // this and the rest: when decoding
  uint32_t state;
  const uint8_t *table_of, *token_at;
  const int32_t *ranges;
} Coder;

INLINE int bit_length(int a) { return a ? 32 - __builtin_clz((unsigned)a) : 0; }
INLINE int token_bits(int token) { return token < 16 ? 0 : token / 4 - 2; }
INLINE uint32_t mix(uint32_t key, uint64_t value) { return (key + (uint32_t)value) * 0x9E3779B1u; }

INLINE int token_of(int number) {
  int bits = bit_length(number) - 3;
  return number < 16 ? number : 4 * (bits + 1) + (number >> bits);
}

// Clause 6.5. Writes `number` and gives it back, or reads one.
INLINE int code(Coder *coder, int group, int context, int number, const int encoding) {
  if (encoding) {
    *coder->symbols++ = (uint32_t)((CONTEXTS * group + context) << 16 | number);
    return number;
  }
  int table = coder->table_of[CONTEXTS * group + context];
  int token = coder->token_at[table * SLOTS + (int)rans_slot(coder->state, PRECISION)];
  uint32_t range = (uint32_t)coder->ranges[table * TOKENS + token];
  rans_advance(&coder->reader, &coder->state, range & 0xFFFF, range >> 16, PRECISION);
  if (token < 16) return token;
  return (4 + token % 4) << token_bits(token) | (int)rans_read_bits(&coder->reader, &coder->state, token_bits(token));
}

INLINE uint64_t code_samples(Coder *coder, const uint64_t *around, uint64_t pixel, const int encoding,
                             const int planes, const int depth) {
  const int peak = (1 << depth) - 1, half = 1 << (depth - 1);
  int before[4] = {0}, previous = 0;
  uint64_t result = 0;
  uint32_t key = 0;
#pragma GCC unroll 3
  for (int plane = 0; plane < planes; plane++) {
    int shift = channel_of(plane, planes) * depth, v[4];
    for (int k = N; k <= NE; k++) {
      int near = (int)(around[k] >> shift & (uint64_t)peak);
      v[k] = near - before[k], before[k] = near;
    }
    int prediction = (previous + clamp_int(v[N] + v[W] - v[NW], min_int(v[N], v[W]), max_int(v[N], v[W]))) & peak;
    int context = min_int(bit_length(abs(v[N] - v[NW]) + abs(v[W] - v[NW]) + abs(v[N] - v[NE])), 15);
    uint32_t slot = key >> (32 - MEMORY_BITS);
    if (plane && coder->memory->palette_key[slot] == key) {
      int recalled = coder->memory->palette[slot];
      context = 16 + 8 * (recalled == prediction) + context / 2, prediction = recalled;
    }
    int residual = (((int)(pixel >> shift & (uint64_t)peak) - prediction + half) & peak) - half;
    int number = code(coder, plane, context, 2 * abs(residual) - (residual < 0), encoding);
    previous = (prediction + (number >> 1 ^ -(number & 1))) & peak;
    if (plane) coder->memory->palette_key[slot] = key, coder->memory->palette[slot] = (uint16_t)previous;
    result |= (uint64_t)previous << shift;
    key = mix(key, (uint64_t)previous + 1);
  }
  return encoding ? pixel : result;
}

INLINE uint64_t code_pixel(Coder *coder, const uint64_t *around, int calm, uint64_t pixel, const int encoding,
                           const int planes, const int depth) {
  uint32_t key = 0;
  for (int k = NN; k >= N; k--) key = mix(key, around[k]);
  uint32_t slot = key >> (32 - MEMORY_BITS);
  uint64_t recalled = coder->memory->pattern[slot], north = around[N], west = around[W];
  int known = coder->memory->pattern_key[slot] == key, context;
  if (calm) context = 15;
  else if (known)
    context = 16 + (coder->source == 0) + 2 * (recalled == west) + 4 * (recalled == north) + 8 * (west == north);
  else
    context = (west == around[NW]) + 2 * (north == around[NW]) + 4 * (north == around[NE]) + 8 * (coder->source >= NEW);
  int source = known && pixel == recalled ? 0 : pixel == west ? 1 : pixel == north ? 2 : pixel == around[NE] ? 3 : NEW;
  source = coder->source = code(coder, planes, context, source, encoding);
  if (source >= NEW) pixel = code_samples(coder, around, pixel, encoding, planes, depth);
  else if (!encoding) pixel = source == 0 ? recalled : source == 1 ? west : source == 2 ? north : around[NE];
  coder->memory->pattern_key[slot] = key, coder->memory->pattern[slot] = pixel;
  return pixel;
}

// Sample by sample, so that a load can take what was just stored without a stall.
INLINE uint64_t get_pixel(const uint8_t *from, const int planes, const int size) {
  uint64_t pixel = 0;
  for (int channel = 0; channel < planes; channel++) {
    uint16_t sample = from[channel];
    if (size == 2) memcpy(&sample, from + 2 * channel, 2);
    pixel |= (uint64_t)sample << 8 * size * channel;
  }
  return pixel;
}

// The number of leading bytes, up to `size`, in which `above` equals both `next` and `here`.
INLINE int matching_bytes(const uint8_t *above, const uint8_t *next, const uint8_t *here, int size) {
  int i = 0;
  for (; i + 8 <= size; i += 8) {
    uint64_t a, b, c;
    memcpy(&a, above + i, 8), memcpy(&b, next + i, 8), memcpy(&c, here + i, 8);
    if ((a ^ b) | (a ^ c)) return i + __builtin_ctzll((a ^ b) | (a ^ c)) / 8;
  }
  while (i < size && above[i] == next[i] && above[i] == here[i]) i++;
  return i;
}

INLINE void walk(Coder *coder, uint8_t *tile, int64_t stride, int rows, int columns, const int encoding,
                 const int planes, const int size) {
  const int step = planes * size;
  int room = -1;                // how many more pixels the calm count can cover, or -1 if none is open
  uint32_t *calm_count = NULL;  // when encoding: its symbol
  for (int y = 0; y < rows; y++) {
    uint64_t west = y ? get_pixel(tile + (y - 1) * stride, planes, size) : 0, west_west = west;
    for (int x = 0; x < columns;) {
      uint8_t *here = tile + y * stride + x * step;
      uint64_t around[NEIGHBOURS], pixel = encoding ? get_pixel(here, planes, size) : 0;
      around[W] = west, around[WW] = x > 1 ? west_west : west;
      around[N] = y ? get_pixel(here - stride, planes, size) : west;
      around[NW] = y && x ? get_pixel(here - stride - step, planes, size) : around[N];
      around[NE] = y && x + 1 < columns ? get_pixel(here - stride + step, planes, size) : around[N];
      int calm = !((around[N] ^ west) | (around[NW] ^ west) | (around[NE] ^ west));
      if (calm && room < 0) {
        calm_count = coder->symbols;
        room = code(coder, 0, CALM_CONTEXT, 0, encoding);
        if (encoding) room = MAX_CALM_COUNT;
      }
      if (calm && room && (!encoding || pixel == west)) {
        // The pixels that follow are calm for as long as the row above stays the same.
        const uint8_t *above = y ? here - stride : here;
        int limit = y ? min_int(room, columns - 1 - x) : 0;
        int count = limit ? matching_bytes(above, above + step, encoding ? here : above, limit * step) / step : 1;
        if (encoding) *calm_count += (uint32_t)count;
        else if (count > 1) memcpy(here, above, (size_t)(count * step));
        else memcpy(here, &west, (size_t)step);
        room -= count, x += count, west_west = west;
        continue;
      }
      if (calm) room = -1;
      around[NN] = y > 1 ? get_pixel(here - 2 * stride, planes, size) : around[N];
      pixel = code_pixel(coder, around, calm, pixel, encoding, planes, 8 * size);
      if (!encoding) memcpy(here, &pixel, (size_t)step);
      x++, west_west = west, west = pixel;
    }
  }
}

int KERNEL(lossless_decode_drawn)(const uint8_t *stream, int64_t size, const uint8_t *table_of,
                                  const uint16_t *frequencies, int tables, uint8_t *tile, int64_t stride, int rows,
                                  int columns, int planes, int depth) {
  int32_t ranges[MAX_TABLES * TOKENS];
  fill_ranges(ranges, frequencies, tables);
  Coder coder = {.reader = {stream, (size_t)size, 0}, .table_of = table_of, .ranges = ranges};
  if ((coder.state = rans_read_state(&coder.reader)) < RANS_LOW) return 0;
  Memory *memory = coder.memory = calloc(1, sizeof(Memory));
  uint8_t *token_at = malloc((size_t)tables * SLOTS);
  int result = -1;
  if (memory && token_at) {
    for (int i = 0, slot = 0; i < tables * TOKENS; slot += frequencies[i++])
      if (frequencies[i]) memset(token_at + slot, i % TOKENS, frequencies[i]);
    coder.token_at = token_at;
    FOR_PIXEL_FORMAT(planes, depth, walk, &coder, tile, stride, rows, columns, 0);
    result = rans_finished(&coder.reader, coder.state);
  }
  free(memory), free(token_at);
  return result;
}

int KERNEL(lossless_analyse_drawn)(uint8_t *tile, int64_t stride, int rows, int columns, int planes, int depth,
                                   uint32_t *symbols, uint32_t *counts) {
  Coder coder = {.memory = calloc(1, sizeof(Memory)), .symbols = symbols};
  if (!coder.memory) return -1;
  FOR_PIXEL_FORMAT(planes, depth, walk, &coder, tile, stride, rows, columns, 1);
  free(coder.memory);
  for (const uint32_t *symbol = symbols; symbol < coder.symbols; symbol++)
    counts[(int)(*symbol >> 16) * TOKENS + token_of(*symbol & 0xFFFF)]++;
  return (int)(coder.symbols - symbols);
}

int KERNEL(lossless_write_drawn)(const uint32_t *symbols, int count, const uint8_t *table_of,
                                 const uint16_t *frequencies, int tables, uint16_t *words, int capacity) {
  int32_t ranges[MAX_TABLES * TOKENS];
  fill_ranges(ranges, frequencies, tables);
  uint16_t *next = words + capacity;
  uint32_t state = RANS_LOW;
  while (count--) {
    int token = token_of(symbols[count] & 0xFFFF), bits = token_bits(token);
    uint32_t range = (uint32_t)ranges[table_of[symbols[count] >> 16] * TOKENS + token];
    if (bits) rans_write_bits(&next, &state, rans_slot(symbols[count], bits), bits);
    rans_write(&next, &state, range & 0xFFFF, range >> 16, PRECISION);
  }
  rans_write_state(&next, state);
  return (int)(words + capacity - next);
}
