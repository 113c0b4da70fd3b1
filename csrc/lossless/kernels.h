// The kernels of the lossless profile. bkmref/kernels/reference/lossless/ says what each does.
// `stride` is in bytes. Each row of `frequencies` adds up to 4096. A result of -1 means no memory.
#pragma once
#include "common.h"

// These give 1 if the stream is valid, else 0.
int KERNEL(lossless_decode_linear)(const uint8_t *stream, int64_t size, const uint8_t *table_of,
                                   const uint16_t *frequencies, int tables, int states, const int8_t *weights,
                                   uint8_t *tile, int64_t stride, int rows, int columns, int planes, int depth);
int KERNEL(lossless_decode_drawn)(const uint8_t *stream, int64_t size, const uint8_t *table_of,
                                  const uint16_t *frequencies, int tables, uint8_t *tile, int64_t stride, int rows,
                                  int columns, int planes, int depth);

// These give the number of symbols.
int KERNEL(lossless_analyse_linear)(uint8_t *tile, int64_t stride, int rows, int columns, int planes, int depth,
                                    const int8_t *weights, uint32_t *symbols, uint32_t *counts);
int KERNEL(lossless_analyse_drawn)(uint8_t *tile, int64_t stride, int rows, int columns, int planes, int depth,
                                   uint32_t *symbols, uint32_t *counts);

// These give the number of words written, which are the last of `words`. Two for each symbol and state, and
// one more, are always enough. With fewer, write_linear may give 0.
int KERNEL(lossless_write_linear)(const uint32_t *symbols, const uint8_t *table_of, const uint16_t *frequencies,
                                  int tables, int states, int rows, int columns, int planes, uint16_t *words,
                                  int capacity);
int KERNEL(lossless_write_drawn)(const uint32_t *symbols, int count, const uint8_t *table_of,
                                 const uint16_t *frequencies, int tables, uint16_t *words, int capacity);
