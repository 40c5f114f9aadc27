// Arithmetic on one element, for every dtype. Ops are written in terms of these.
#pragma once

#include <cfenv>
#include <compare>
#include <cstdint>

#include "semantics/dtype.h"

namespace truetile {

// Sets this thread's rounding mode and flush-to-zero flags to their defaults while it lives.
// Everything that computes needs one in scope.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

Bits Add(DType type, Bits a, Bits b);
Bits Subtract(DType type, Bits a, Bits b);
Bits Multiply(DType type, Bits a, Bits b);
Bits Divide(DType type, Bits a, Bits b);  // floats only

enum class Quotient : uint8_t { kFloor, kTruncate };

// An integer divisor must not be zero.
Bits WholeQuotient(DType type, Bits a, Bits b, Quotient quotient);  // integers only
Bits Remainder(DType type, Bits a, Bits b, Quotient quotient);

// NaN propagates, and -0 is below +0.
Bits Maximum(DType type, Bits a, Bits b);
Bits Minimum(DType type, Bits a, Bits b);

// The result of a maximum or a minimum of nothing.
Bits Lowest(DType type);
Bits Highest(DType type);

bool IsNaN(DType type, Bits x);

// NaN is unordered, and the zeros are equivalent.
std::partial_ordering Compare(DType type, Bits a, Bits b);

// The order of sorting: as Compare, with every NaN above every number.
std::weak_ordering SortOrder(DType type, Bits a, Bits b);

// How a store or a scatter merges a value into the element that is there.
enum class Update : uint8_t { kUnique, kReplace, kAdd, kMax, kMin, kAnd, kOr, kXor, kKeep };

constexpr bool Accumulates(Update update) { return update >= Update::kAdd; }
Bits Apply(Update update, DType type, Bits old, Bits value);

}  // namespace truetile
