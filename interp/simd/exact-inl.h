// Exact sums of doubles at vector speed.
#if defined(TRUETILE_EXACT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_EXACT_INL_H_
#undef TRUETILE_EXACT_INL_H_
#else
#define TRUETILE_EXACT_INL_H_
#endif

#include <hwy/highway.h>

#include <bit>
#include <cmath>

#include "interp/simd/lanes-inl.h"
#include "semantics/numbers/exact_sum.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR

using Doubles = hn::Vec<F64>;

inline int64_t RoundUp(int64_t count, int64_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

// a + b is exactly `sum` plus what this gives (Knuth's TwoSum).
HWY_INLINE Doubles LostInSum(Doubles a, Doubles b, Doubles sum) {
  const Doubles from_b = hn::Sub(sum, a);
  return hn::Add(hn::Sub(a, hn::Sub(sum, from_b)), hn::Sub(b, from_b));
}

// Whether `sum`, which is a + b, has lost nothing. Taking the larger term from a sum is exact.
HWY_INLINE hn::Mask<F64> IsExactSum(Doubles a, Doubles b, Doubles sum) {
  return hn::And(hn::Eq(hn::Sub(sum, a), b), hn::Eq(hn::Sub(sum, b), a));
}

// Whether each lane lies halfway between two normal f32 values.
HWY_INLINE hn::Mask<F64> IsHalfwayInF32(Doubles x) {
  const U64 d;
  const auto dropped = hn::And(hn::BitCast(d, x), hn::Set(d, (1 << 29) - 1));
  return hn::RebindMask(F64(), hn::Eq(dropped, hn::Set(d, 1 << 28)));
}

// A power of two at which to split `count` terms of at most `largest`. Their high parts are then
// whole multiples of one unit, and small enough to add exactly in any order (Rump, Ogita and
// Oishi, "Accurate floating-point summation").
inline double SplitPoint(double largest, int64_t count) {
  const uint64_t field =
      (std::bit_cast<uint64_t>(largest) >> 52) + 2 + std::bit_width(static_cast<uint64_t>(count));
  return std::bit_cast<double>(field << 52);
}

HWY_INLINE Doubles HighPart(Doubles x, Doubles split) { return hn::Sub(hn::Add(x, split), split); }

HWY_INLINE double Largest(Doubles x) { return hn::GetLane(hn::MaxOfLanes(F64(), x)); }
HWY_INLINE double Total(Doubles x) { return hn::GetLane(hn::SumOfLanes(F64(), x)); }

// The exact sum, rounded once. The terms are finite f32 values or products of two, they fill whole
// vectors, and they are used up. Each pass takes some 40 more bits of every term.
inline HWY_NOINLINE float ExactTotal(double* terms, int64_t count) {
  const F64 d;
  Doubles largest = hn::Zero(d);
  for (int64_t i = 0; i < count; i += kLanes<double>) {
    largest = hn::Max(largest, hn::Abs(hn::LoadU(d, terms + i)));
  }
  std::array<double, 64> parts;
  size_t passes = 0;
  while (Largest(largest) != 0) {
    const Doubles split = hn::Set(d, SplitPoint(Largest(largest), count));
    Doubles sum = largest = hn::Zero(d);
    for (int64_t i = 0; i < count; i += kLanes<double>) {
      const Doubles term = hn::LoadU(d, terms + i);
      const Doubles high = HighPart(term, split);
      sum = hn::Add(sum, high);
      hn::StoreU(hn::Sub(term, high), d, terms + i);
      largest = hn::Max(largest, hn::Abs(hn::Sub(term, high)));
    }
    parts[passes++] = Total(sum);
  }
  if (passes <= 1) return passes == 0 ? 0.0F : static_cast<float>(parts[0]);
  ExactSum total;
  for (size_t i = 0; i < passes; ++i) total.Add(Decode(DType::kF64, std::bit_cast<Bits>(parts[i])));
  return std::bit_cast<float>(static_cast<uint32_t>(Round(total.Total(), DType::kF32)));
}

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
