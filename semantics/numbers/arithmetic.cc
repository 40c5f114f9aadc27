#include "semantics/numbers/arithmetic.h"

#include <cmath>
#include <functional>

#include "semantics/numbers/rounding.h"

namespace truetile {
namespace {

// A double has more than twice the precision of each narrower format, so for + - * / rounding to
// a double first cannot change the result (Figueroa, "When is double rounding innocuous?").
template <class Operator>
Bits Arithmetic(DType type, Bits a, Bits b, Operator apply) {
  if (IsFloat(type)) return FromDouble(type, apply(ToDouble(type, a), ToDouble(type, b)));
  return apply(a, b) & AllOnes(type);
}

// The first of a and b that is `wanted` against the other.
Bits PickExtreme(DType type, Bits a, Bits b, std::partial_ordering wanted) {
  std::partial_ordering order = Compare(type, a, b);
  if (order == std::partial_ordering::unordered) return Format(type).quiet_nan;
  if (std::is_eq(order)) order = b <=> a;  // only zeros differ here, and -0 has the sign bit
  return order == wanted ? a : b;
}

}  // namespace

Bits Add(DType type, Bits a, Bits b) { return Arithmetic(type, a, b, std::plus<>()); }
Bits Subtract(DType type, Bits a, Bits b) { return Arithmetic(type, a, b, std::minus<>()); }
Bits Multiply(DType type, Bits a, Bits b) { return Arithmetic(type, a, b, std::multiplies<>()); }
Bits Divide(DType type, Bits a, Bits b) {
  return FromDouble(type, ToDouble(type, a) / ToDouble(type, b));
}

Bits WholeQuotient(DType type, Bits a, Bits b, Quotient quotient) {
  const Int128 rest = ToInteger(type, Remainder(type, a, b, quotient));
  return Wrap(type, (ToInteger(type, a) - rest) / ToInteger(type, b));
}

Bits Remainder(DType type, Bits a, Bits b, Quotient quotient) {
  if (IsFloat(type)) {
    const double divisor = ToDouble(type, b);
    double rest = std::fmod(ToDouble(type, a), divisor);  // always exact
    if (quotient == Quotient::kFloor && std::signbit(rest) != std::signbit(divisor)) {
      rest = rest == 0 ? -rest : rest + divisor;
    }
    return FromDouble(type, rest);
  }
  const Int128 divisor = ToInteger(type, b);
  Int128 rest = ToInteger(type, a) % divisor;
  if (quotient == Quotient::kFloor && rest != 0 && (rest < 0) != (divisor < 0)) rest += divisor;
  return Wrap(type, rest);
}

Bits Maximum(DType type, Bits a, Bits b) {
  return PickExtreme(type, a, b, std::partial_ordering::greater);
}
Bits Minimum(DType type, Bits a, Bits b) {
  return PickExtreme(type, a, b, std::partial_ordering::less);
}

Bits Lowest(DType type) {
  if (IsFloat(type)) return Info(type).is_power_of_two ? 0 : SignBit(type) | Highest(type);
  return IsSigned(type) ? SignBit(type) : 0;
}

Bits Highest(DType type) {
  if (type == DType::kBool) return 1;
  if (!IsFloat(type)) return AllOnes(type) ^ Lowest(type);
  return Info(type).has_infinity ? Format(type).beyond_largest : Format(type).largest;
}

bool IsNaN(DType type, Bits x) { return IsFloat(type) && (x & ~SignBit(type)) > Highest(type); }

std::partial_ordering Compare(DType type, Bits a, Bits b) {
  if (IsNaN(type, a) || IsNaN(type, b)) return std::partial_ordering::unordered;
  const auto rank = [type](Bits x) -> Int128 {
    if (!IsFloat(type)) return ToInteger(type, x);
    return (x & SignBit(type)) != 0 ? -Int128{x ^ SignBit(type)} : Int128{x};
  };
  return rank(a) <=> rank(b);
}

std::weak_ordering SortOrder(DType type, Bits a, Bits b) {
  const std::partial_ordering order = Compare(type, a, b);
  if (order == std::partial_ordering::unordered) return IsNaN(type, a) <=> IsNaN(type, b);
  if (std::is_eq(order)) return std::weak_ordering::equivalent;
  return std::is_lt(order) ? std::weak_ordering::less : std::weak_ordering::greater;
}

Bits Apply(Update update, DType type, Bits old, Bits value) {
  switch (update) {
    case Update::kAdd:
      return Add(type, old, value);
    case Update::kMax:
      return Maximum(type, old, value);
    case Update::kMin:
      return Minimum(type, old, value);
    case Update::kAnd:
      return old & value;
    case Update::kOr:
      return old | value;
    case Update::kXor:
      return old ^ value;
    case Update::kKeep:
      return old;
    default:
      return value;
  }
}

}  // namespace truetile
