// The loops of PSNR and MS-SSIM. bkmref/kernels/reference/metrics.py defines the results.
#pragma once
#include "common.h"

uint64_t KERNEL(squared_error_8)(const uint8_t *a, const uint8_t *b, int64_t count);
uint64_t KERNEL(squared_error_16)(const uint16_t *a, const uint16_t *b, int64_t count);

void KERNEL(sums_and_differences_8)(const uint8_t *a, const uint8_t *b, int64_t rows, int64_t columns,
                                    int channels, float *planes);
void KERNEL(sums_and_differences_16)(const uint16_t *a, const uint16_t *b, int64_t rows, int64_t columns,
                                     int channels, float *planes);
void KERNEL(halve_planes)(const float *planes, int64_t rows, int count, int64_t columns, float *half);
void KERNEL(ssim_losses)(const float *planes, int64_t rows, int channels, int64_t columns, const float *taps,
                         float twice_c1, float twice_c2, int with_luminance, double *losses);
