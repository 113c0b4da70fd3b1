// Cuts patches out of a picture (clause 7.3).
#include "dot.h"
#include "kernels.h"

INLINE void cut_sized(const uint8_t *samples, const int64_t *starts, int count, const int64_t *offsets,
                      const int length, int level, int centred, int16_t *restrict patches) {
    for (int p = 0; p < count; p++, patches += length) {
        const uint8_t *corner = samples + starts[p];
        uint8_t patch[MAX_LENGTH];
        int32_t sum = 0;
        _Pragma("GCC unroll 8") for (int i = 0; i < length; i++) patch[i] = corner[offsets[i]];
        for (int i = 0; i < length; i++) sum += patch[i];
        const int16_t lift = (int16_t)(centred ? 32 * level - (sum * level + length / 2) / length : 0);
        for (int i = 0; i < length; i++) patches[i] = (int16_t)(patch[i] * (int16_t)level + lift);
    }
}

int KERNEL(cut_patches)(const uint8_t *samples, const int64_t *starts, int count, const int64_t *offsets,
                        int length, int level, int centred, int16_t *patches) {
    if (length == USUAL_LENGTH)
        cut_sized(samples, starts, count, offsets, USUAL_LENGTH, level, centred, patches);
    else
        cut_sized(samples, starts, count, offsets, length, level, centred, patches);
    return 0;
}
