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
  int32_t made[MAX_WAVE], bins[MAX_WAVE];
  for (int i = 0; i < count; i += LANES) {
    Ints negate = load(model->negate + i), context = load(model->context + i);
    Ints residual = ((load(run->samples + MARGIN + i) - load(model->prediction + i)) ^ negate) - negate;
    residual = ((residual + half) & (2 * half - 1)) - half;
    Ints numbers = (residual + residual) ^ residual >> 31;
    store(run->numbers + MARGIN + i, numbers);
    store(made + i, (CONTEXTS * plane + context) << 16 | numbers);
    store(bins + i, context * TOKENS + tokens_of(numbers));
  }
  memcpy(symbols, made, sizeof(uint32_t) * (size_t)count);
  for (int i = 0; i < count; i += LANES) {
    int length = min_int(LANES, count - i);
    if (!any(load(bins + i))) counts[0] += (uint32_t)length;  // in flat areas each count would wait for the last
    else
      for (int k = 0; k < length; k++) counts[bins[i + k]]++;
  }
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

// The reverse of read_run(). `ranges` has frequency << 16 | start for each context and token.
INLINE void write_run(uint16_t **words, uint32_t *state, int states, const int32_t *ranges, const uint32_t *symbols,
                      int count) {
  int32_t run[MAX_WAVE], bits[MAX_WAVE], range[MAX_WAVE];
  memcpy(run, symbols, sizeof(uint32_t) * (size_t)count);
  store(run + count, splat(0));
  for (int i = 0; i < count; i += LANES) {
    Ints symbol = load(run + i), token = tokens_of(symbol & 0xFFFF);
    store(range + i, gather(ranges, (symbol >> 16) * TOKENS + token));
    store(bits + i, ((token >> 2) - 2) & (token > 15));
  }
  for (int i = (count - 1) / LANES * LANES; count && i >= 0; i -= LANES)
    if (any(load(bits + i)))
      for (int k = min_int(i + LANES, count) - 1, lane = k % states; k >= i; k--, lane = (lane ? lane : states) - 1)
        rans_write_bits(words, state + lane, rans_slot((uint32_t)run[k], bits[k]), bits[k]);
  for (int i = (count - 1) / states * states; i >= 0; i -= states)
    for (int lane = min_int(states, count - i) - 1; lane >= 0; lane--)
      rans_write(words, state + lane, range[i + lane] & 0xFFFF, (uint32_t)range[i + lane] >> 16, PRECISION);
}

int KERNEL(lossless_write_linear)(const uint32_t *symbols, const uint8_t *table_of, const uint16_t *frequencies,
                                  int tables, int states, int rows, int columns, int planes, uint16_t *words,
                                  int capacity) {
  int32_t ranges[3 * CONTEXTS * TOKENS];
  for (int i = 0; i < planes * CONTEXTS; i++) fill_ranges(ranges + i * TOKENS, frequencies + table_of[i] * TOKENS, 1);
  uint32_t state[MAX_STATES];
  for (int lane = 0; lane < MAX_STATES; lane++) state[lane] = RANS_LOW;
  uint16_t *next = words + capacity;
  symbols += rows * columns * planes;
  for (int wave = wave_count(rows, columns) - 1; wave >= 0; wave--) {
    int count = wave_at(wave, rows, columns).count;
    for (int plane = planes - 1; plane >= 0; plane--)
      write_run(&next, state, states, ranges, symbols -= count, count);
  }
  for (int lane = states - 1; lane >= 0; lane--) rans_write_state(&next, state[lane]);
  return (int)(words + capacity - next);
}
