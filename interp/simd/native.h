// Elements as the processor's own numbers.
#pragma once

#include <bit>
#include <cmath>

#include "semantics/numbers/rounding.h"

namespace truetile::interp::simd {

// As int64_t or uint64_t.
template <DType Type>
auto NativeInteger(Bits bits) {
  if constexpr (IsSigned(Type)) {
    constexpr int kNarrower = 64 - Info(Type).bits;
    return static_cast<int64_t>(bits << kNarrower) >> kNarrower;
  } else {
    return bits;
  }
}

// Whether a mode adds one to `kept`, a whole magnitude, for the fraction that was dropped.
template <class Fraction>
bool RoundsOutward(Rounding mode, bool negative, Bits kept, Fraction dropped, Fraction half) {
  const bool is_odd = (kept & 1) != 0;
  if (mode == Rounding::kNearestEven) return (dropped > half) | ((dropped == half) & is_odd);
  if (mode == Rounding::kNearestAway) return dropped >= half;
  if (dropped == 0) return false;
  return mode == Rounding::kOdd ? !is_odd : mode == (negative ? Rounding::kDown : Rounding::kUp);
}

// Converts to and from double, for a dtype with a sign, a zero and a NaN. It calls the reference
// for all but zeros and normal numbers.
template <DType Type>
class NativeFloat {
 public:
  static double Read(Bits bits) {
    if constexpr (Type == DType::kF64) return std::bit_cast<double>(bits);
    if constexpr (Type == DType::kF32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
    const Bits magnitude = bits & ~kSign;
    if (magnitude != 0 && !IsNormal(magnitude)) [[unlikely]]
      return ToDouble(Type, bits);
    const Bits widened = magnitude == 0 ? 0 : (magnitude + kRebias) << kDropped;
    return std::bit_cast<double>(widened | ((bits & kSign) << kNarrower));
  }

  static Bits Write(double x, Rounding mode = Rounding::kNearestEven,
                    Overflow overflow = Overflow::kNatural) {
    if (Type == DType::kF32 && mode == Rounding::kNearestEven && overflow == Overflow::kNatural &&
        !std::isnan(x)) {
      return std::bit_cast<uint32_t>(static_cast<float>(x));
    }
    const Bits sign = (std::bit_cast<Bits>(x) >> kNarrower) & kSign;
    const Bits magnitude = std::bit_cast<Bits>(std::abs(x));
    if (magnitude == 0) return sign;
    const Bits kept = (magnitude >> kDropped) - kRebias;
    if (!RoundsToNormal(kept)) [[unlikely]]
      return Round(Decode(DType::kF64, std::bit_cast<Bits>(x)), Type, mode, overflow);
    if constexpr (kDropped == 0) return sign | kept;
    constexpr Bits kUnit = Bits{1} << kDropped;
    return sign | (kept + Bits{RoundsOutward(mode, sign != 0, kept, magnitude % kUnit, kUnit / 2)});
  }

  // As Read(Write(x)), but for the bits of a NaN.
  static double Nearest(double x) {
    if constexpr (Type == DType::kF64) return x;
    if constexpr (Type == DType::kF32) return static_cast<float>(x);
    const Bits kept = (std::bit_cast<Bits>(std::abs(x)) >> kDropped) - kRebias;
    if (!RoundsToNormal(kept)) [[unlikely]]
      return Read(Write(x));
    constexpr Bits kUnit = Bits{1} << kDropped;
    return std::bit_cast<double>((std::bit_cast<Bits>(x) + (kUnit / 2) - 1 + (kept & 1)) & -kUnit);
  }

 private:
  static constexpr FloatFormat kFormat = Format(Type);
  static constexpr FloatFormat kDouble = Format(DType::kF64);
  static constexpr Bits kSign = SignBit(Type);
  static constexpr int kNarrower = 64 - Info(Type).bits;
  static constexpr int kDropped = kDouble.fraction_bits - kFormat.fraction_bits;
  static constexpr Bits kRebias = Bits{kFormat.min_exponent - kDouble.min_exponent}
                                  << kFormat.fraction_bits;

  static bool IsNormal(Bits magnitude) {
    return magnitude >= Bits{1} << kFormat.fraction_bits && magnitude <= kFormat.largest;
  }
  // The largest number could round past itself.
  static bool RoundsToNormal(Bits kept) { return IsNormal(kept) && kept != kFormat.largest; }
};

template <DType... Types>
struct DTypes {
  template <class Visit>
  static void ForEach(Visit visit) {
    (visit.template operator()<Types>(), ...);
  }
};

using NativeFloats =
    DTypes<DType::kF8E4M3, DType::kF8E5M2, DType::kF16, DType::kBF16, DType::kF32, DType::kF64>;
using NativeIntegers =
    DTypes<DType::kBool, DType::kIndex, DType::kI4, DType::kI8, DType::kI16, DType::kI32,
           DType::kI64, DType::kU4, DType::kU8, DType::kU16, DType::kU32, DType::kU64>;

}  // namespace truetile::interp::simd
