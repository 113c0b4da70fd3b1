// What linear and drawn tiles share: the constants of chapter 6, and the layout of pixels in memory.
#pragma once
#include <stdlib.h>

#include "common.h"

enum { PRECISION = 12, SLOTS = 1 << PRECISION, CONTEXTS = 32, TOKENS = 64, MAX_TABLES = 4 * CONTEXTS };
enum { N, W, NW, NE, WW, NN, NEIGHBOURS };

INLINE int channel_of(int plane, int planes) { return planes == 3 && plane < 2 ? 1 - plane : plane; }

// For each table and token: frequency << 16 | start.
INLINE void fill_ranges(int32_t *ranges, const uint16_t *frequencies, int tables) {
  for (int i = 0, start = 0; i < tables * TOKENS; start += frequencies[i++]) {
    if (i % TOKENS == 0) start = 0;
    ranges[i] = frequencies[i] << 16 | start;
  }
}

// Calls a function with two more arguments, as constants: the planes, and the bytes in a sample.
#define FOR_PIXEL_FORMAT(planes, depth, function, ...)                                         \
  ((depth) == 8 ? ((planes) == 1 ? function(__VA_ARGS__, 1, 1) : function(__VA_ARGS__, 3, 1)) \
                : ((planes) == 1 ? function(__VA_ARGS__, 1, 2) : function(__VA_ARGS__, 3, 2)))
