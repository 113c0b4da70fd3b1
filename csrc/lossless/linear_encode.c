// Clause 6.6: from a linear tile's samples to symbols, and from symbols to a stream.
#include "kernels.h"
#include "linear.h"
#include "rans.h"

INLINE Ints tokens_of(Ints numbers) { return choose(numbers > 15, logarithm(numbers | 1, 2), numbers); }

INLINE void get_wave(Model *model, uint8_t *tile, int64_t stride, int wave, const int planes, const int size) {
  const uint8_t *start = wave_start(model, tile, stride, wave, planes * size);
  Run *runs = model->here;
  const int64_t count = model->wave.count, step = stride - 2 * planes * size;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++)
    for (int plane = 0; plane < planes; plane++) {
      const uint8_t *from = start + i * step + channel_of(plane, planes) * size;
      uint16_t sample = *from;
      if (size == 2) memcpy(&sample, from, 2);
      runs[plane].samples[MARGIN + i] = sample;
    }
}

INLINE void analyse_run(Model *model, int plane, uint32_t *symbols, uint32_t *counts) {
  Run *run = model->here + plane;
  const int count = model->wave.count, half = 1 << (model->depth - 1);
  int32_t bins[MAX_WAVE];
  for (int i = 0; i < count; i += LANES) {
    Ints negate = load(model->negate + i), context = load(model->context + i);
    Ints residual = ((load(run->samples + MARGIN + i) - load(model->prediction + i)) ^ negate) - negate;
    residual = ((residual + half) & (2 * half - 1)) - half;
    Ints numbers = (residual + residual) ^ residual >> 31;
    store(run->numbers + MARGIN + i, numbers);
    store_first((int32_t *)symbols + i, (CONTEXTS * plane + context) << 16 | numbers, count - i);
    store(bins + i, context * TOKENS + tokens_of(numbers));
  }
#pragma GCC unroll 4
  for (int i = 0; i < count; i++) counts[bins[i]]++;
}

int KERNEL(lossless_analyse_linear)(uint8_t *tile, int64_t stride, int rows, int columns, int planes, int depth,
                                    const int8_t *weights, uint32_t *symbols, uint32_t *counts) {
  Model *model = new_model(rows, columns, planes, depth, weights);
  if (!model) return -1;
  for (int wave = 0; wave < wave_count(rows, columns); wave++) {
    begin_wave(model, wave);
    FOR_PIXEL_FORMAT(planes, depth, get_wave, model, tile, stride, wave);
    for (int plane = 0; plane < planes; plane++, symbols += model->wave.count) {
      predict(model, plane);
      analyse_run(model, plane, symbols, counts + plane * CONTEXTS * TOKENS);
      end_run(model, plane);
    }
  }
  free(model);
  return rows * columns * planes;
}

// Clause 3.2 in reverse. Each `range` is frequency << 16 | start.
INLINE Uints write_tokens(Uints x, Ints range, uint16_t **words) {
  Ints frequency = range >> 16, full = (Ints)(x >> (32 - PRECISION)) >= frequency;
  spill(x, full, words);
  x = (Uints)choose(full, (Ints)(x >> 16), (Ints)x);
  // The quotient is below 2^20, so single precision misses it by 1 at most.
  Floats ratio = __builtin_convertvector((Ints)(x >> 1), Floats) * 2 / __builtin_convertvector(frequency, Floats);
  Ints quotient = __builtin_convertvector(ratio, Ints), rest = (Ints)(x - (Uints)quotient * (Uints)frequency);
  quotient += (rest < 0) - (rest >= frequency);  // a true comparison is -1
  return x + (Uints)(range & 0xFFFF) + (Uints)quotient * (Uints)(SLOTS - frequency);
}

// Clause 3.3 in reverse, with the lowest `bits` of each number.
INLINE Uints write_bits(Uints x, Ints number, Ints bits, uint16_t **words) {
  Ints full = x >> 16 >> (Uints)(16 - bits) != 0;
  spill(x, full, words);
  return (Uints)choose(full, (Ints)(x >> 16), (Ints)x) << (Uints)bits | (Uints)(number - (number >> bits << bits));
}

// The reverse of read_run(). Lanes that have no sample get a step that leaves their state as it is.
INLINE void write_run(uint16_t **words, int32_t *state, int states, const int32_t *ranges, const uint32_t *symbols,
                      int count) {
  int32_t numbers[MAX_WAVE], bits[MAX_WAVE], range[MAX_WAVE];
  Ints seen = {0};
  for (int i = 0; i < count + LANES; i += LANES) {
    Ints symbol = load_first((const int32_t *)symbols + min_int(i, count), count - i);
    Ints token = tokens_of(symbol & 0xFFFF);
    store(numbers + i, symbol), store(bits + i, token_bits(token));
    store(range + i, i < count ? gather(ranges, (symbol >> 16) * TOKENS + token) : splat(0));
    seen |= token;
  }
  for (int tokens = !any(seen > 15); tokens < 2; tokens++)
    for (int start = (count - 1) / states * states; count && start >= 0; start -= states) {
      int used = min_int(states, count - start);
      for (int lane = (used - 1) & -LANES; lane >= 0; lane -= LANES) {
        Ints active = first_lanes(used - lane);
        Uints x = (Uints)load(state + lane);
        int i = start + lane;
        if (tokens) x = write_tokens(x, choose(active, load(range + i), splat(SLOTS << 16)), words);
        else x = write_bits(x, load(numbers + i), load(bits + i) & active, words);
        store(state + lane, (Ints)x);
      }
    }
}

int KERNEL(lossless_write_linear)(const uint32_t *symbols, const uint8_t *table_of, const uint16_t *frequencies,
                                  int tables, int states, int rows, int columns, int planes, uint16_t *words,
                                  int capacity) {
  int32_t ranges[3 * CONTEXTS * TOKENS];
  for (int i = 0; i < planes * CONTEXTS; i++) fill_ranges(ranges + i * TOKENS, frequencies + table_of[i] * TOKENS, 1);
  int32_t state[MAX_STATES];
  for (int lane = 0; lane < MAX_STATES; lane++) state[lane] = RANS_LOW;
  uint16_t *next = words + capacity;
  symbols += rows * columns * planes;
  for (int wave = wave_count(rows, columns) - 1; wave >= 0; wave--) {
    int count = wave_at(wave, rows, columns).count;
    if (next - words <= 2 * (count * planes + states)) return 0;
    for (int plane = planes - 1; plane >= 0; plane--)
      write_run(&next, state, states, ranges, symbols -= count, count);
  }
  for (int lane = states - 1; lane >= 0; lane--) rans_write_state(&next, (uint32_t)state[lane]);
  return (int)(words + capacity - next);
}
