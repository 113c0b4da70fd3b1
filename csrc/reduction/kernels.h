// bkmref/kernels/reference/reduction.py defines the results.
#pragma once
#include "common.h"

int KERNEL(average_cells)(const void *pixels, int depth, int height, int width, int channels, int factor, void *means);
