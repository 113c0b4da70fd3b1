// See ../vector.h.
#pragma once
#include <arm_neon.h>

INLINE Ints minimum(Ints a, Ints b) { return (Ints)vminq_s32((int32x4_t)a, (int32x4_t)b); }
INLINE Ints maximum(Ints a, Ints b) { return (Ints)vmaxq_s32((int32x4_t)a, (int32x4_t)b); }
INLINE int any(Ints v) { return vmaxvq_u32((uint32x4_t)v) != 0; }

INLINE Ints gather(const int32_t *table, Ints i) {
  return (Ints){table[i[0]], table[i[1]], table[i[2]], table[i[3]]};
}

INLINE Ints look_up(const int32_t *table, Ints i) { return gather(table, i); }

INLINE Uints refill(Uints x, const uint16_t **words) {
  uint32x4_t low = (uint32x4_t)(x >> 16 == 0);
  // The product's 16-bit fields count the lanes up to each that take a word.
  uint64_t takes = vget_lane_u64(vreinterpret_u64_u16(vmovn_u32(low)), 0) & 0x0001000100010001;
  uint64_t counts = takes * 0x0001000100010001;
  uint8x8_t places = vcreate_u8((counts << 16) * 0x0202 + 0x0100010001000100);
  uint16x4_t next = vreinterpret_u16_u8(vtbl1_u8(vreinterpret_u8_u16(vld1_u16(*words)), places));
  *words += counts >> 48;
  return (Uints)vbslq_u32(low, vsliq_n_u32(vmovl_u16(next), (uint32x4_t)x, 16), (uint32x4_t)x);
}
