#include "kernels.h"

// Each header has pad_step, which pads STEP pixels and reads the samples of at most REACH.
#include "simd/plain.h"
#if defined ISA_AVX2 || defined ISA_AVX512  // memory is the limit, and wider vectors were no quicker
#include "simd/avx2.h"
#elif defined ISA_NEON
#include "simd/neon.h"
#else
enum { STEP = 1, REACH = 1 };
#define pad_step pad_pixel
#endif

void KERNEL(pad_rgb)(const uint8_t *samples, uint8_t *padded, int64_t pixels) {
    int64_t i = 0;
    for (; i + REACH <= pixels; i += STEP) pad_step(samples + 3 * i, padded + 4 * i);
    for (; i < pixels; i++) pad_pixel(samples + 3 * i, padded + 4 * i);
}
