// SSNR's hot loops (spec/07-ssnr.md). Patches and atoms are rows of `length` samples, and from `pursue` on
// `length` is even. Each kernel returns 0, or 1 if it could not allocate its working memory.
#pragma once
#include "common.h"

int KERNEL(cut_patches)(const uint8_t *samples, const int64_t *starts, int count, const int64_t *offsets,
                        int length, int level, int centred, int16_t *patches);

int KERNEL(pursue)(const int16_t *patches, int count, int length, const int16_t *dictionary, int atoms,
                   int sparsity, int32_t *chosen, float *weights, float *errors);

int KERNEL(sum_errors)(const int16_t *patches, int sets, int count, int length, const int16_t *dictionaries,
                       int dictionary_count, int atoms, int sparsity, int pooled, float noise, int64_t *sums);

int KERNEL(sum_energies)(const int16_t *patches, int sets, int count, int length, int pooled, float noise,
                         int64_t *sums);

int KERNEL(update_atoms)(const int16_t *patches, int count, int length, int16_t *dictionary, int atoms,
                         int sparsity, const int32_t *chosen, const float *weights);
