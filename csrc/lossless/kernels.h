// The kernels of the lossless profile. bkmref/kernels/reference/lossless.py says what each does.
// `stride` is in bytes. A result of -1 means that there was no memory.
#pragma once
#include "common.h"

// 1 if the stream is valid, else 0.
int KERNEL(lossless_decode_tile)(uint8_t *tile, int64_t stride, int rows, int columns, int planes, int depth,
                                 int mode, const int8_t *weights, const uint8_t *stream, int64_t size, int states,
                                 const uint8_t *table_of, const uint16_t *frequencies, int tables);

int KERNEL(lossless_analyse_tile)(uint8_t *tile, int64_t stride, int rows, int columns, int planes, int depth,
                                  int mode, const int8_t *weights, uint32_t *symbols, uint32_t *counts);

// The number of words written, which are the last of `words`.
int KERNEL(lossless_write_tile)(const uint32_t *symbols, int rows, int columns, int planes, int states,
                                const uint8_t *table_of, const uint16_t *frequencies, uint16_t *words,
                                int capacity);
