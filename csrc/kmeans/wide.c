// k-means on 32-bit points, such as the blocks of 16-bit pictures. The compiler does the vectorising.
#include "kernels.h"

typedef int32_t Coordinate;
typedef int64_t Distance;
typedef double Real;
#define DISTANCE_BITS 52
#define SIZED(name) KERNEL(name##_32)

#include "simd/plain.h"

#include "hartigan_wong.h"
#include "lloyd.h"
#include "seeding.h"
