// Which instruction sets this processor can run. The features match the compiler flags in setup.py.
#include <string.h>

int processor_has(const char *isa) {
#if defined(__x86_64__)
#define HAS(feature) __builtin_cpu_supports(feature)
  int avx2 = HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2") && HAS("popcnt");
  if (!strcmp(isa, "avx2")) return avx2;
  if (!strcmp(isa, "avx512"))
    return avx2 && HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl") && HAS("avx512cd") &&
           HAS("avx512vnni") && HAS("avx512vbmi") && HAS("avx512vbmi2");
#elif defined(__aarch64__)
  if (!strcmp(isa, "neon")) return 1;
#endif
  return !strcmp(isa, "plain");
}
