// The dtypes whose ops run in a wider one.
#pragma once

#include <algorithm>
#include <bit>

#include "semantics/numbers/rounding.h"

namespace truetile::interp::simd {

// f32 holds every value of a narrower float, and i32 every value of a narrower integer. Ops on
// those dtypes run in the wide one, if a kernel can narrow the result.
constexpr DType WideDType(DType dtype) {
  const bool narrows_slowly = Info(dtype).bits < 8 || Info(dtype).is_power_of_two;
  if (ByteSize(dtype) >= 4 || dtype == DType::kBool || narrows_slowly) return dtype;
  return IsFloat(dtype) ? DType::kF32 : DType::kI32;
}

// A correctly rounded f32 narrows correctly unless it lies halfway between two narrow values.
inline bool IsHalfway(uint32_t f32_bits, DType narrow) {
  const int least_dropped = 23 - Info(narrow).fraction_bits;
  if (std::countr_zero(f32_bits) < least_dropped - 1) return false;
  const int field = static_cast<int>((f32_bits >> 23) & 0xFF);
  const int below_normal = Format(narrow).min_exponent + 127 - std::max(field, 1);
  const uint32_t significand = (f32_bits & 0x7FFFFF) | (field > 0 ? 0x800000 : 0);
  return significand != 0 &&
         std::countr_zero(significand) == least_dropped + std::max(below_normal, 0) - 1;
}

}  // namespace truetile::interp::simd
