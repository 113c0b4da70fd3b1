// k-means on 16-bit points, such as the blocks of 8-bit pictures.
#include "kernels.h"

typedef int16_t Coordinate;
typedef int32_t Distance;
typedef float Real;
#define DISTANCE_BITS 30
#define SIZED(name) KERNEL(name##_16)

#if defined(ISA_AVX512)
#include "simd/avx512.h"
#elif defined(ISA_AVX2)
#include "simd/avx2.h"
#elif defined(ISA_NEON)
#include "simd/neon.h"
#else
#include "simd/plain.h"
#endif

#include "hartigan_wong.h"
#include "lloyd.h"
#include "seeding.h"
