// Arithmetic and comparison of single elements.
#include <algorithm>
#include <cmath>
#include <type_traits>

#include "interp/simd/elements.h"
#include "interp/simd/native.h"
#include "interp/simd/plain.h"

namespace truetile::interp::simd {
namespace {

using enum MapOp;

template <class T>
Answer Holds(Predicate predicate, T a, T b) {
  const unsigned outcomes = unsigned{a == b} | (unsigned{a != b} << 1) | (unsigned{a < b} << 2) |
                            (unsigned{a <= b} << 3) | (unsigned{a > b} << 4) |
                            (unsigned{a >= b} << 5);
  return {(outcomes >> static_cast<int>(predicate)) & 1};
}

// A double has over twice the precision of each narrower float, so rounding twice is harmless.
template <MapOp Which>
double OfDoubles(double a, double b) {
  if constexpr (Which == kAdd) return a + b;
  if constexpr (Which == kSub) return a - b;
  if constexpr (Which == kMul) return a * b;
  if constexpr (Which == kDiv) return a / b;
  if constexpr (Which == kSqrt) return std::sqrt(a);
  if constexpr (Which == kFloor) return std::floor(a);
  if constexpr (Which == kMax || Which == kMin) return FloatExtreme<Which == kMax>()(a, b);
  if constexpr (Which == kMaxNum || Which == kMinNum)
    return NumberExtreme<Which == kMaxNum>()(a, b);
  if constexpr (Which == kRemTrunc) return std::fmod(a, b);
  if constexpr (Which == kRemFloor) {
    const double rest = std::fmod(a, b);
    if (std::signbit(rest) == std::signbit(b)) return rest;
    return rest == 0 ? -rest : rest + b;
  }
}

template <MapOp Which, DType Type>
Answer OfFloats(Bits a, Bits b, const MapArgs& args) {
  using Float = NativeFloat<Type>;
  if constexpr (Which == kNeg || Which == kAbs) {
    return {Which == kNeg ? a ^ SignBit(Type) : a & ~SignBit(Type)};
  } else if constexpr (Which == kCompare) {
    return Holds(args.predicate, Float::Read(a), Float::Read(b));
  } else {
    return {Float::Write(OfDoubles<Which>(Float::Read(a), Float::Read(b)))};
  }
}

// The rest give bits that have yet to be wrapped.

template <MapOp Which, class T>
Bits Divided(T a, T b) {
  const T rest = a % b;
  const bool steps_down = (Which == kDivFloor || Which == kRemFloor) && std::is_signed_v<T> &&
                          rest != 0 && static_cast<int64_t>(rest ^ b) < 0;
  if constexpr (Which == kDivFloor || Which == kDivTrunc) return (a / b) - T{steps_down};
  return steps_down ? rest + b : rest;
}

Bits Raised(Bits base, Bits exponent) {
  Bits result = 1;
  for (; exponent != 0; base *= base, exponent >>= 1) result *= (exponent & 1) != 0 ? base : 1;
  return result;
}

template <MapOp Which, class T>
Bits Unwrapped(T a, T b) {
  const auto x = static_cast<Bits>(a);
  const auto y = static_cast<Bits>(b);
  if constexpr (Which == kAdd) return x + y;
  if constexpr (Which == kSub) return x - y;
  if constexpr (Which == kMul) return x * y;
  if constexpr (Which == kPow) return Raised(x, y);
  if constexpr (Which >= kDivFloor && Which <= kRemTrunc) return Divided<Which>(a, b);
  if constexpr (Which == kMax) return std::max(a, b);
  if constexpr (Which == kMin) return std::min(a, b);
  if constexpr (Which == kAnd) return x & y;
  if constexpr (Which == kOr) return x | y;
  if constexpr (Which == kXor) return x ^ y;
  if constexpr (Which == kShl) return x << y;
  if constexpr (Which == kShr) return a >> b;
  if constexpr (Which == kNeg) return -x;
  if constexpr (Which == kAbs) return std::cmp_less(a, 0) ? -x : x;
  if constexpr (Which == kNot) return ~x;
}

template <MapOp Which, DType Type>
Answer OfIntegers(Bits a, Bits b, const MapArgs& args) {
  const auto x = NativeInteger<Type>(a);
  const auto y = NativeInteger<Type>(b);
  // The least number overflows if it is divided by -1.
  if (Which >= kDivFloor && Which <= kRemTrunc && (y == 0 || std::cmp_equal(y, -1)))
    return kDeclined;
  if ((Which == kShl || Which == kShr) && b >= Bits{Info(Type).bits}) return kDeclined;
  if (Which == kPow && std::cmp_less(y, 0)) return kDeclined;
  if constexpr (Which == kCompare) {
    return Holds(args.predicate, x, y);
  } else if constexpr (Which == kNot && Type == DType::kBool) {
    return {Bits{a == 0}};
  } else {
    return {Unwrapped<Which>(x, y) & AllOnes(Type)};
  }
}

template <DType Type, MapOp... Which>
void InstallFloats(ElementMaps& maps) {
  ((maps[Which][Type] = OfFloats<Which, Type>), ...);
}

template <DType Type, MapOp... Which>
void InstallIntegers(ElementMaps& maps) {
  ((maps[Which][Type] = OfIntegers<Which, Type>), ...);
}

}  // namespace

ElementKernel FindElementMap(MapOp op, DType dtype) {
  static const ElementMaps kMaps = [] {
    ElementMaps maps;
    InstallElementFunctions(maps);
    NativeFloats::ForEach([&]<DType Type> {
      InstallFloats<Type, kAdd, kSub, kMul, kDiv, kMax, kMin, kMaxNum, kMinNum, kRemFloor,
                    kRemTrunc, kNeg, kAbs, kFloor, kSqrt, kCompare>(maps);
    });
    NativeIntegers::ForEach([&]<DType Type> {
      InstallIntegers<Type, kAnd, kOr, kXor, kNot, kCompare>(maps);
      if constexpr (IsInteger(Type)) {
        InstallIntegers<Type, kAdd, kSub, kMul, kPow, kMax, kMin, kDivFloor, kDivTrunc, kRemFloor,
                        kRemTrunc, kShl, kShr, kNeg, kAbs>(maps);
      }
    });
    return maps;
  }();
  return kMaps[op][dtype];
}

Bits MapElement(MapOp op, DType dtype, Bits a, Bits b) {
  const ElementKernel kernel = FindElementMap(op, dtype);
  static constexpr MapArgs kNoAttributes;
  const Answer answer = kernel != nullptr ? kernel(a, b, kNoAttributes) : kDeclined;
  if (!answer.needs_reference) return answer.bits;
  const Op bare{.def = &FindOp(kMapOpNames[op])};
  ElementArgs element{bare, dtype, {a, b}};
  return bare.def->element(element);
}

}  // namespace truetile::interp::simd
