// Exact numbers, and the one place where they are rounded to a dtype.
#pragma once

#include <cstdint>
#include <optional>

#include "semantics/dtype.h"

namespace truetile {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

enum class Rounding : uint8_t {
  kNearestEven,
  kNearestAway,
  kDown,
  kUp,
  kTowardZero,
  kOdd,  // an inexact result takes the neighbour whose last bit is 1
};

enum class Overflow : uint8_t {
  kNatural,   // integers wrap; floats follow IEEE 754, with NaN for a value that they lack
  kSaturate,  // the nearest finite value
};

// (-1)^negative * magnitude * 2^exponent. A value with more bits than `magnitude` holds is cut
// short with its last bit set, which rounds as the whole would.
struct Exact {
  enum class Kind : uint8_t { kFinite, kInfinite, kNaN };

  Kind kind = Kind::kFinite;
  bool negative = false;
  Uint128 magnitude = 0;
  int64_t exponent = 0;
};

struct FloatFormat {
  int fraction_bits;
  int min_exponent;  // of the smallest normal number
  Bits largest;
  Bits beyond_largest;  // infinity, or NaN where there is none
  Bits quiet_nan;       // the canonical one, or the largest value where there is none
};

constexpr FloatFormat Format(DType type) {
  const DTypeInfo& info = Info(type);
  if (info.is_power_of_two) return {0, -127, 0xFE, 0xFF, 0xFF};
  const int exponent_bits = info.bits - 1 - info.fraction_bits;
  const int min_exponent = 2 - (1 << (exponent_bits - 1));
  const Bits ones = SignBit(type) - 1;
  if (!info.has_nan) return {info.fraction_bits, min_exponent, ones, ones + 1, ones};
  if (!info.has_infinity) return {info.fraction_bits, min_exponent, ones - 1, ones, ones};
  const Bits infinity = ones >> info.fraction_bits << info.fraction_bits;
  const Bits quiet = Bits{1} << (info.fraction_bits - 1);
  return {info.fraction_bits, min_exponent, infinity - 1, infinity, infinity | quiet};
}

Exact Decode(DType type, Bits bits);

// To an integer type NaN gives 0, and so does an infinity that wraps. To bool, nonzero is true.
Bits Round(const Exact& value, DType type, Rounding mode = Rounding::kNearestEven,
           Overflow overflow = Overflow::kNatural);

// Rounds a constant. Gives nothing for a kind of value that a float dtype lacks: NaN, or zero and
// below.
std::optional<Bits> RoundLiteral(const Exact& value, DType type);

// Every float dtype fits a double exactly.
double ToDouble(DType type, Bits bits);
Bits FromDouble(DType type, double value);

// Every integer dtype fits an Int128 exactly.
constexpr Int128 ToInteger(DType type, Bits bits) {
  const bool negative = IsSigned(type) && (bits & SignBit(type)) != 0;
  return negative ? Int128{bits} - AllOnes(type) - 1 : Int128{bits};
}
constexpr Bits Wrap(DType type, Int128 value) { return static_cast<Bits>(value) & AllOnes(type); }

}  // namespace truetile
