// Each function of a double, in terms of the few that are approximated directly.
#if defined(TRUETILE_PAIR_FORMULAS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_PAIR_FORMULAS_INL_H_
#undef TRUETILE_PAIR_FORMULAS_INL_H_
#else
#define TRUETILE_PAIR_FORMULAS_INL_H_
#endif

#include <hwy/highway.h>

#include "interp/simd/pair_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE::pairs {
#if HWY_TARGET != HWY_SCALAR

// Each gives NaN outside the range in which its error holds.
class Formulas {
 public:
  // Relative, for a result of kLeast or more. No formula more than doubles the error of its parts.
  static constexpr double kError = 0x1p-66;
  // Below this an odd function rounds to its argument, and its formula may cancel too much.
  static constexpr double kTiny = 0x1p-27;

  static constexpr bool IsOdd(MapOp op) {
    using enum MapOp;
    constexpr std::array kOdd{kSin, kTan, kAsin, kAtan, kSinh, kTanh, kAsinh, kAtanh};
    return std::ranges::count(kOdd, op) > 0;
  }

  HWY_INLINE Formulas() {}

  // A unary op ignores `second`.
  template <MapOp Which>
  HWY_INLINE Pair Of(Doubles number, Doubles second) const {
    using enum MapOp;
    const Pair x = Whole(number);
    const Pair one = Constant(1);
    if constexpr (Which == kRsqrt) return one / Root(x);
    if constexpr (Which == kExp) return e_.Exp(x);
    if constexpr (Which == kExp2) return e_.Exp(x * Ln2());
    if constexpr (Which == kExpm1) return e_.ExpLess(x, one);
    if constexpr (Which == kSigmoid) return one / e_.ExpLess(-x, -one);
    if constexpr (Which == kLog) return e_.Log(x);
    if constexpr (Which == kLog2) return e_.Log(x) / Ln2();
    if constexpr (Which == kLog10) return e_.Log(x) / Ln10();
    if constexpr (Which == kLog1p) return e_.Log(ExactlyAdded(one.high, number));
    if constexpr (Which == kSin) return circle_.At(number).sine;
    if constexpr (Which == kCos) return circle_.At(number).cosine;
    if constexpr (Which == kTan) {
      const auto [cosine, sine] = circle_.At(number);
      return sine / cosine;
    }
    if constexpr (Which == kAsin) return circle_.Angle(x, Root((one - x) * (one + x)));
    if constexpr (Which == kAcos) return circle_.Angle(Root((one - x) * (one + x)), x);
    if constexpr (Which == kAtan) return circle_.Angle(x, one);
    if constexpr (Which == kSinh || Which == kCosh) {
      const Pair power = e_.Exp(x);
      return Scaled(Which == kSinh ? power - (one / power) : power + (one / power), All(0.5));
    }
    if constexpr (Which == kTanh) {
      const Pair excess = e_.ExpLess(Scaled(x, All(2)), one);
      return excess / (excess + Constant(2));
    }
    if constexpr (Which == kAsinh) {
      return Scaled(e_.Log(Whole(hn::Abs(number)) + Root(ExactlyMultiplied(number, number) + one)),
                    hn::CopySign(one.high, number));
    }
    if constexpr (Which == kAcosh)
      return OnlyWhere(hn::Gt(number, one.high), e_.Log(x + Root((x - one) * (x + one))));
    if constexpr (Which == kAtanh) return Scaled(e_.Log((one + x) / (one - x)), All(0.5));
    if constexpr (Which == kPow) {
      const Pair size = e_.Exp(Whole(second) * e_.Log(Whole(hn::Abs(number))));
      // The exponent multiplies the error of the logarithm.
      return OnlyWhere(hn::Le(hn::Abs(second), All(1024)),
                       Scaled(size, Power::Sign(number, second)));
    }
    if constexpr (Which == kAtan2) return circle_.Angle(x, Whole(second));
    if constexpr (Which == kHypot)
      return Root(ExactlyMultiplied(number, number) + ExactlyMultiplied(second, second));
  }

 private:
  Exponential e_;
  Circle circle_;
};

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE::pairs
HWY_AFTER_NAMESPACE();

#endif
