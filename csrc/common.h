// What every kernel file needs. Each is compiled once for each instruction set, with ISA set to its name
// and one of ISA_PLAIN, ISA_AVX2, ISA_AVX512 and ISA_NEON defined. Only kernels may have external linkage.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define PASTE(name, isa) name##_##isa
#define SUFFIXED(name, isa) PASTE(name, isa)
#define KERNEL(name) SUFFIXED(name, ISA)

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE static __attribute__((noinline, unused))

INLINE int min_int(int a, int b) { return a < b ? a : b; }
INLINE int max_int(int a, int b) { return a > b ? a : b; }
INLINE int clamp_int(int value, int low, int high) { return min_int(max_int(value, low), high); }
