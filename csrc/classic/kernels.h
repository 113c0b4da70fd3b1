// The loops of the classic profile. bkmref/kernels/reference/classic/ defines the results.
#pragma once
#include "common.h"

void KERNEL(cut_blocks_8)(const uint8_t *picture, int height, int width, int channels, int block_height,
                          int block_width, uint8_t *means, int16_t *residuals);
void KERNEL(cut_blocks_16)(const uint16_t *picture, int height, int width, int channels, int block_height,
                           int block_width, uint16_t *means, int32_t *residuals);
void KERNEL(join_blocks_8)(const uint8_t *means, int rows, int columns, int channels, const int32_t *centres,
                           int block_height, int block_width, const int32_t *labels, uint8_t *picture);
void KERNEL(join_blocks_16)(const uint16_t *means, int rows, int columns, int channels,
                            const int32_t *centres, int block_height, int block_width, const int32_t *labels,
                            uint16_t *picture);

// Gives the number of digits written.
int64_t KERNEL(mix_encode)(const int16_t *tables, int32_t *counters, int table_bits, int32_t *weights,
                           uint64_t *coder, int32_t *values, const int32_t *guide, int columns, int period,
                           int limit, int kind, int64_t start, int64_t stop, uint16_t *digits);
// Gives the number of bytes used. It stops at the first value that needs more than the stream has.
int64_t KERNEL(mix_decode)(const int16_t *tables, int32_t *counters, int table_bits, int32_t *weights,
                           uint64_t *coder, int32_t *values, const int32_t *guide, int columns, int period,
                           int limit, int kind, int64_t start, int64_t stop, const uint8_t *stream,
                           int64_t stream_size);
