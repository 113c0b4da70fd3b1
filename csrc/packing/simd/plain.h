#pragma once
#include "common.h"

INLINE void pad_pixel(const uint8_t *samples, uint8_t *padded) {
    memcpy(padded, samples, 3);
    padded[3] = 255;
}
