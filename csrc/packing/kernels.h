// Pixels in the layout that Pillow keeps them in. bkmref/kernels/reference/packing.py defines the results.
#pragma once
#include "common.h"

void KERNEL(pad_rgb)(const uint8_t *samples, uint8_t *padded, int64_t pixels);
