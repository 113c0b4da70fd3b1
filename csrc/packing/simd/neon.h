#pragma once
#include <arm_neon.h>

#include "common.h"

enum { STEP = 16, REACH = 16 };

INLINE void pad_step(const uint8_t *samples, uint8_t *padded) {
    uint8x16x3_t colours = vld3q_u8(samples);
    vst4q_u8(padded, ((uint8x16x4_t){{colours.val[0], colours.val[1], colours.val[2], vdupq_n_u8(255)}}));
}
