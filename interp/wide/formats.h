// How the floats of a narrower dtype are held in f64, and what that dtype would make of an f64.
#pragma once

#include <bit>
#include <cmath>
#include <limits>

#include "semantics/numbers/rounding.h"
#include "semantics/tensor_ref.h"

namespace truetile::interp::wide {

// Copies floats to or from f64. A NaN keeps its bits through both, since it may be a packed
// integer.
void Convert(const TensorRef& to, const TensorRef& from);

class Grid {
 public:
  explicit Grid(DType dtype)
      : fraction_bits_(Info(dtype).fraction_bits),
        epsilon_(std::ldexp(1.0, -fraction_bits_)),
        least_normal_(std::ldexp(1.0, Format(dtype).min_exponent)),
        largest_(ToDouble(dtype, Format(dtype).largest)) {}

  int fraction_bits() const { return fraction_bits_; }

  // Rounds to the dtype's precision, as if its range had no ends.
  double Shorten(double x) const {
    const int dropped = std::numeric_limits<double>::digits - 1 - fraction_bits_;
    if (dropped == 0 || !std::isfinite(x)) return x;
    const auto bits = std::bit_cast<Bits>(x);
    const Bits nearly_half = (Bits{1} << (dropped - 1)) - 1;
    return std::bit_cast<double>((bits + nearly_half + ((bits >> dropped) & 1)) >> dropped
                                                                                       << dropped);
  }

  // Rounds to its range too. Every overflow gives an infinity.
  double Fit(double x) const {
    const double step = least_normal_ * epsilon_;
    if (std::abs(x) < least_normal_) return std::nearbyint(x / step) * step;
    const double rounded = Shorten(x);
    return std::abs(rounded) > largest_ ? x * std::numeric_limits<double>::infinity() : rounded;
  }

  bool IsOutOfRange(double x) const { return std::isfinite(x) && Fit(x) != Shorten(x); }

  // The unit goes on shrinking below the normal numbers, so that an underflow counts.
  double Ulps(double x, double truth) const {
    if (x == truth || (std::isnan(x) && std::isnan(truth))) return 0;
    if (!std::isfinite(x) || !std::isfinite(truth)) return std::numeric_limits<double>::infinity();
    constexpr Bits kExponent = Bits{0x7FF} << 52;
    return std::abs(x - truth) / std::bit_cast<double>(std::bit_cast<Bits>(truth) & kExponent) /
           epsilon_;
  }

 private:
  int fraction_bits_;
  double epsilon_;
  double least_normal_;
  double largest_;
};

}  // namespace truetile::interp::wide
