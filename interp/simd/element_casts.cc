// Casts of single elements. They decline wherever the reference may report a fault.
#include <algorithm>
#include <cmath>
#include <utility>

#include "interp/simd/elements.h"
#include "interp/simd/native.h"

namespace truetile::interp::simd {
namespace {

template <DType To, class T>
Answer WholeToInteger(T x, const MapArgs& args) {
  constexpr Bits kHighest = IsSigned(To) ? SignBit(To) - 1 : AllOnes(To);
  constexpr Bits kLowest = IsSigned(To) ? SignBit(To) : 0;
  const bool is_above = std::cmp_greater(x, kHighest);
  if (is_above || std::cmp_less(x, NativeInteger<To>(kLowest))) {
    if (args.is_checked) return kDeclined;
    if (args.overflow == Overflow::kSaturate) return {is_above ? kHighest : kLowest};
  }
  return {static_cast<Bits>(x) & AllOnes(To)};
}

template <DType To>
Answer CastDouble(double x, const MapArgs& args) {
  if constexpr (To == DType::kBool) {
    return {Bits{x != 0}};
  } else if constexpr (IsFloat(To)) {
    if (!Info(To).has_infinity && args.is_checked &&
        NativeFloat<To>::Write(x, args.rounding) == Format(To).quiet_nan) {
      return kDeclined;
    }
    return {NativeFloat<To>::Write(x, args.rounding, args.overflow)};
  } else {
    const double magnitude = std::abs(x);
    if (!(magnitude < 0x1p63)) return kDeclined;
    auto whole = static_cast<int64_t>(magnitude);
    const double fraction = magnitude - static_cast<double>(whole);
    whole += int{RoundsOutward(args.rounding, x < 0, whole, fraction, 0.5)};
    return WholeToInteger<To>(x < 0 ? -whole : whole, args);
  }
}

template <DType From, DType To>
Answer Cast(Bits a, Bits /*b*/, const MapArgs& args) {
  if constexpr (IsFloat(From)) {
    return CastDouble<To>(NativeFloat<From>::Read(a), args);
  } else {
    const auto x = NativeInteger<From>(From == DType::kBool ? Bits{a != 0} : a);
    if constexpr (IsInteger(To)) return WholeToInteger<To>(x, args);
    const auto number = static_cast<double>(x);
    const bool may_have_rounded = Info(From).bits == 64 && std::abs(number) >= 0x1p53;
    return may_have_rounded && IsFloat(To) ? kDeclined : CastDouble<To>(number, args);
  }
}

template <class Visit>
void ForEachNative(Visit visit) {
  NativeIntegers::ForEach(visit);
  NativeFloats::ForEach(visit);
}

}  // namespace

ElementKernel FindElementCast(DType from, DType to) {
  static const ByDType<ByDType<ElementKernel>> kCasts = [] {
    ByDType<ByDType<ElementKernel>> casts;
    ForEachNative(
        [&]<DType From> { ForEachNative([&]<DType To> { casts[From][To] = Cast<From, To>; }); });
    return casts;
  }();
  return kCasts[from][to];
}

}  // namespace truetile::interp::simd
