// A sum that never rounds.
#pragma once

#include <array>
#include <cstdint>

#include "semantics/numbers/rounding.h"

namespace truetile {

// Holds any sum of up to 2^30 numbers, or products of two numbers, of any dtype.
class ExactSum {
 public:
  void Add(const Exact& term);
  void AddProduct(const Exact& a, const Exact& b);

  // NaN if a term is NaN or infinities of both signs were added. An exact zero is +0.
  Exact Total() const;

 private:
  static constexpr int kLimbBits = 32;
  static constexpr int kLowestExponent = -2176;  // below the product of two f64 subnormals
  static constexpr int kLimbs = 140;

  // Limb i counts units of 2^(kLowestExponent + 32 i); carries wait until Total.
  std::array<int64_t, kLimbs> limbs_{};
  int lowest_ = kLimbs;
  int highest_ = 0;
  bool nan_ = false;
  bool plus_infinity_ = false;
  bool minus_infinity_ = false;
};

}  // namespace truetile
