#pragma once
#include "common.h"

enum { MAX_LENGTH = 1024, USUAL_LENGTH = 64 };

// The dot product of at most MAX_LENGTH samples, where both rows are patches or `b` is an atom. It may pass
// 32 bits, but its two parts do not, and so they vectorise well.
INLINE int64_t dot(const int16_t *a, const int16_t *b, int length) {
    uint32_t high = 0, low = 0;  // unsigned, so that the rows of a damaged index only wrap
    for (int i = 0; i < length; i++) {
        high += a[i] * (int16_t)(b[i] >> 5);
        low += a[i] * (int16_t)(b[i] & 31);
    }
    return 32 * (int64_t)(int32_t)high + (int32_t)low;
}
