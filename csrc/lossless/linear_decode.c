// Clause 6.6: from a linear tile's stream to its samples.
#include "kernels.h"
#include "linear.h"
#include "rans.h"

// A run reads at most two words a sample, and the stream's end is checked after each run.
enum { SPARE_WORDS = 2 * MAX_WAVE + LANES };

typedef struct {
  int32_t state[MAX_STATES + LANES];
  int states;
  const uint16_t *words;
  const int32_t *slots;  // for each table and slot: token << 25 | frequency << 12 | slot - start
  int32_t first_slot[3][CONTEXTS];
  int32_t tokens[MAX_WAVE];
} Stream;

static void fill_slots(int32_t *slots, const uint16_t *frequencies, int tables) {
  for (int i = 0; i < tables * TOKENS; slots += frequencies[i++]) {
    Ints entry = lane_numbers() + (i % TOKENS << 25 | frequencies[i] << 12);
    for (int slot = 0; slot < frequencies[i]; slot += LANES) store(slots + slot, entry + slot);
  }
}

// Keeps the new states of the first `count` lanes, and refills them.
INLINE void advance(int32_t *state, Uints x, int count, const uint16_t **words) {
  if (count < LANES) x = (Uints)choose(first_lanes(count), (Ints)x, load(state));
  store(state, (Ints)refill(x, words));
}

// Reads a run's tokens and then their raw bits, into `numbers`. `context` is used up.
INLINE void read_run(Stream *stream, int plane, int32_t *context, int32_t *numbers, int count) {
  const uint16_t *words = stream->words;
  const int32_t *slots = stream->slots;
  const int states = stream->states;
  for (int i = 0; i < count; i += LANES) store(context + i, look_up(stream->first_slot[plane], load(context + i)));
  Ints seen = {0};
  for (int i = 0, lane = 0; i < count;) {
    int step = min_int(LANES, states - lane);
    Uints x = (Uints)load(stream->state + lane);
    Ints entry = gather(slots, load(context + i) + (Ints)(x & (SLOTS - 1)));
    x = (Uints)(entry >> 12 & 0x1FFF) * (x >> PRECISION) + (Uints)(entry & 0xFFF);
    advance(stream->state + lane, x, min_int(step, count - i), &words);
    store(numbers + i, entry >> 25), store(stream->tokens + i, entry >> 25);
    seen |= entry & first_lanes(count - i);
    i += step, lane = lane + step < states ? lane + step : 0;
  }
  if (any(seen >> 29)) {
    for (int i = 0, lane = 0; i < count;) {
      int step = min_int(LANES, states - lane);
      Ints token = load(stream->tokens + i), bits = token_bits(token);
      Uints x = (Uints)load(stream->state + lane), rest = x >> (Uints)bits;
      Ints base = choose(token > 15, 4 + (token & 3), token);
      store(numbers + i, (Ints)((((Uints)base - rest) << (Uints)bits) + x));
      advance(stream->state + lane, rest, min_int(step, count - i), &words);
      i += step, lane = lane + step < states ? lane + step : 0;
    }
  }
  stream->words = words;
}

INLINE void reconstruct(Model *model, int plane) {
  Run *run = model->here + plane;
  const int count = model->wave.count, peak = (1 << model->depth) - 1;
  for (int i = 0; i < count; i += LANES) {
    Ints numbers = load(run->numbers + MARGIN + i), negate = load(model->negate + i);
    Ints residual = (numbers >> 1 ^ -(numbers & 1) ^ negate) - negate;
    store(run->samples + MARGIN + i, (load(model->prediction + i) + residual) & peak);
  }
}

INLINE void put_wave(const Model *model, uint8_t *tile, int64_t stride, int wave, const int planes, const int size) {
  uint8_t *start = wave_start(model, tile, stride, wave, planes * size);
  const Run *runs = model->here;
  const int64_t count = model->wave.count, step = stride - 2 * planes * size;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++)
    for (int plane = 0; plane < planes; plane++) {
      uint16_t sample = (uint16_t)runs[plane].samples[MARGIN + i];
      uint8_t *to = start + i * step + channel_of(plane, planes) * size;
      if (size == 1) *to = (uint8_t)sample;
      else memcpy(to, &sample, 2);
    }
}

static int decode_waves(Model *model, Stream *stream, const uint16_t *end, uint8_t *tile, int64_t stride) {
  for (int wave = 0; wave < wave_count(model->rows, model->columns); wave++) {
    begin_wave(model, wave);
    for (int plane = 0; plane < model->planes; plane++) {
      predict(model, plane);
      read_run(stream, plane, model->context, model->here[plane].numbers + MARGIN, model->wave.count);
      if (stream->words > end) return 0;
      reconstruct(model, plane);
      end_run(model, plane);
    }
    FOR_PIXEL_FORMAT(model->planes, model->depth, put_wave, model, tile, stride, wave);
  }
  for (int lane = 0; lane < stream->states; lane++)
    if ((uint32_t)stream->state[lane] != RANS_LOW) return 0;
  return stream->words == end;
}

int KERNEL(lossless_decode_linear)(const uint8_t *bytes, int64_t size, const uint8_t *table_of,
                                   const uint16_t *frequencies, int tables, int states, const int8_t *weights,
                                   uint8_t *tile, int64_t stride, int rows, int columns, int planes, int depth) {
  if (size % 2 || size < 4 * states) return 0;
  Stream stream = {.states = states};
  RansReader reader = {bytes, (size_t)size, 0};
  for (int lane = 0; lane < MAX_STATES + LANES; lane++) {  // those not in use must never take a word
    uint32_t state = lane < states ? rans_read_state(&reader) : RANS_LOW;
    if (state < RANS_LOW) return 0;
    stream.state[lane] = (int32_t)state;
  }
  for (int i = 0; i < planes * CONTEXTS; i++) stream.first_slot[i / CONTEXTS][i % CONTEXTS] = table_of[i] * SLOTS;

  size_t word_count = (size_t)size / 2 - 2 * (size_t)states;
  Model *model = new_model(rows, columns, planes, depth, weights);
  int32_t *slots = malloc(sizeof(int32_t) * (size_t)(tables * SLOTS + LANES));
  uint16_t *words = malloc(2 * (word_count + SPARE_WORDS));
  int result = -1;
  if (model && slots && words) {
    memcpy(words, bytes + reader.position, 2 * word_count);
    memset(words + word_count, 0, 2 * SPARE_WORDS);
    fill_slots(slots, frequencies, tables);
    stream.words = words, stream.slots = slots;
    result = decode_waves(model, &stream, words + word_count, tile, stride);
  }
  free(model), free(slots), free(words);
  return result;
}
