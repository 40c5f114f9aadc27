#include "semantics/numbers/rounding.h"

#include <algorithm>
#include <bit>

namespace truetile {
namespace {

int BitWidth(Uint128 value) {
  const auto high = static_cast<uint64_t>(value >> 64);
  return static_cast<int>(high != 0 ? 64 + std::bit_width(high)
                                    : std::bit_width(static_cast<uint64_t>(value)));
}

// The magnitude in whole units of 2^unit_exponent, modulo 2^128.
Uint128 RoundToUnits(const Exact& value, int64_t unit_exponent, Rounding mode) {
  const int64_t shift = unit_exponent - value.exponent;
  if (shift <= 0) return shift > -128 ? value.magnitude << -shift : 0;
  const Uint128 kept = shift < 128 ? value.magnitude >> shift : 0;
  const Uint128 lost = shift < 128 ? value.magnitude - (kept << shift) : value.magnitude;
  if (lost == 0) return kept;
  const bool reaches_half = shift <= 128 && (lost >> (shift - 1)) != 0;
  const bool is_tie = reaches_half && (lost & (lost - 1)) == 0;
  switch (mode) {
    case Rounding::kNearestEven:
      return kept + (is_tie ? kept & 1 : Uint128{reaches_half});
    case Rounding::kNearestAway:
      return kept + Uint128{reaches_half};
    case Rounding::kDown:
      return kept + Uint128{value.negative};
    case Rounding::kUp:
      return kept + Uint128{!value.negative};
    case Rounding::kTowardZero:
      return kept;
    case Rounding::kOdd:
      return kept | 1;
  }
  return kept;
}

bool OverflowsToInfinity(Rounding mode, bool negative) {
  return mode == Rounding::kNearestEven || mode == Rounding::kNearestAway ||
         mode == (negative ? Rounding::kDown : Rounding::kUp);
}

bool IsAtMostZero(const Exact& value) {
  if (value.kind == Exact::Kind::kNaN) return false;
  return value.negative || (value.kind == Exact::Kind::kFinite && value.magnitude == 0);
}

Bits RoundToFloat(const Exact& value, DType type, Rounding mode, Overflow overflow) {
  const DTypeInfo& info = Info(type);
  const FloatFormat format = Format(type);
  const bool saturates = overflow == Overflow::kSaturate || !info.has_nan;
  if (value.kind == Exact::Kind::kNaN) return format.quiet_nan;
  if (info.is_power_of_two && IsAtMostZero(value)) return saturates ? 0 : format.quiet_nan;
  const Bits sign = value.negative ? SignBit(type) : 0;
  if (value.kind == Exact::Kind::kFinite) {
    if (value.magnitude == 0) return sign;
    const int64_t binade =
        std::max<int64_t>(value.exponent + BitWidth(value.magnitude) - 1, format.min_exponent);
    // The leading bit adds one to the exponent field, and so does a carry out of the fraction.
    Uint128 encoding = (Uint128(binade - format.min_exponent) << format.fraction_bits) +
                       RoundToUnits(value, binade - format.fraction_bits, mode);
    // There is no code for zero, so the least power takes its place.
    if (info.is_power_of_two && encoding > 0) --encoding;
    if (encoding <= format.largest) return sign | static_cast<Bits>(encoding);
    if (!OverflowsToInfinity(mode, value.negative)) return sign | format.largest;
  }
  if (saturates) return sign | format.largest;
  return info.has_infinity ? sign | format.beyond_largest : format.quiet_nan;
}

Bits RoundToInteger(const Exact& value, DType type, Rounding mode, Overflow overflow) {
  if (value.kind == Exact::Kind::kNaN) return 0;
  const bool infinite = value.kind == Exact::Kind::kInfinite;
  Uint128 whole = infinite ? 0 : RoundToUnits(value, 0, mode);
  if (overflow == Overflow::kSaturate) {
    const Bits highest = IsSigned(type) ? SignBit(type) - 1 : AllOnes(type);
    const Bits lowest = IsSigned(type) ? SignBit(type) : 0;
    const Bits limit = value.negative ? lowest : highest;
    const bool huge =
        infinite || (value.magnitude != 0 && value.exponent + BitWidth(value.magnitude) > 64);
    if (huge || whole > limit) whole = limit;
  }
  return static_cast<Bits>(value.negative ? -whole : whole) & AllOnes(type);
}

}  // namespace

Exact Decode(DType type, Bits bits) {
  if (type == DType::kBool) return {.magnitude = Uint128{bits != 0}};
  if (!IsFloat(type)) {
    const Int128 value = ToInteger(type, bits);
    return {.negative = value < 0, .magnitude = static_cast<Uint128>(value < 0 ? -value : value)};
  }
  const FloatFormat format = Format(type);
  const bool negative = (bits & SignBit(type)) != 0;
  const Bits encoding = bits & ~SignBit(type);
  if (encoding > format.largest) {
    const bool infinite = Info(type).has_infinity && encoding == format.beyond_largest;
    return {.kind = infinite ? Exact::Kind::kInfinite : Exact::Kind::kNaN, .negative = negative};
  }
  if (Info(type).is_power_of_two) {
    return {.magnitude = 1, .exponent = static_cast<int64_t>(encoding) + format.min_exponent};
  }
  const Bits binades = std::max<Bits>(encoding >> format.fraction_bits, 1) - 1;
  return {.negative = negative,
          .magnitude = encoding - (binades << format.fraction_bits),
          .exponent = static_cast<int64_t>(binades) + format.min_exponent - format.fraction_bits};
}

Bits Round(const Exact& value, DType type, Rounding mode, Overflow overflow) {
  if (type == DType::kBool) return Bits{value.kind != Exact::Kind::kFinite || value.magnitude != 0};
  return IsFloat(type) ? RoundToFloat(value, type, mode, overflow)
                       : RoundToInteger(value, type, mode, overflow);
}

std::optional<Bits> RoundLiteral(const Exact& value, DType type) {
  const bool is_missing = (value.kind == Exact::Kind::kNaN && !Info(type).has_nan) ||
                          (Info(type).is_power_of_two && IsAtMostZero(value));
  return is_missing ? std::nullopt : std::optional(Round(value, type));
}

double ToDouble(DType type, Bits bits) {
  return std::bit_cast<double>(Round(Decode(type, bits), DType::kF64));
}

Bits FromDouble(DType type, double value) {
  return Round(Decode(DType::kF64, std::bit_cast<Bits>(value)), type);
}

}  // namespace truetile
