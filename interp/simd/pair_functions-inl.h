// The exponential, the sine and their inverses, on pairs of doubles. Each is off by under 2^-68 of
// its result, or gives NaN.
#if defined(TRUETILE_PAIR_FUNCTIONS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_PAIR_FUNCTIONS_INL_H_
#undef TRUETILE_PAIR_FUNCTIONS_INL_H_
#else
#define TRUETILE_PAIR_FUNCTIONS_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <numbers>

#include "interp/simd/approximations-inl.h"
#include "interp/simd/pairs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE::pairs {
#if HWY_TARGET != HWY_SCALAR

HWY_INLINE Pair Ln2() { return Constant(std::numbers::ln2, 0x1.abc9e3b39803fp-56); }
HWY_INLINE Pair Ln10() { return Constant(std::numbers::ln10, -0x1.f48ad494ea3e9p-53); }
HWY_INLINE Pair Pi() { return Constant(std::numbers::pi, 0x1.1a62633145c07p-53); }

// x = steps * step + rest, to within 2^-104 |x|.
struct Reduced {
  hn::Vec<U64> steps;  // in the low bits
  Pair rest;
};

HWY_INLINE Reduced Reduce(Pair x, Pair step) {
  const Doubles shifted = hn::MulAdd(x.high, hn::Div(All(1), step.high), All(kIntegerShift));
  const Doubles steps = hn::Sub(shifted, All(kIntegerShift));
  const Doubles high = hn::NegMulAdd(steps, step.high, x.high);  // exact
  return {hn::BitCast(U64(), shifted), ExactlyAdded(high, hn::NegMulAdd(steps, step.low, x.low))};
}

// One step of Newton's method. It leaves under the square of its size, which is checked, so nothing
// rests on the accuracy of the guess.
HWY_INLINE Pair Corrected(Doubles guess, Doubles step) {
  return OnlyWhere(hn::Le(hn::Abs(step), hn::Mul(hn::Abs(guess), All(0x1p-48))),
                   Joined(guess, step));
}

class Exponential {
 public:
  HWY_INLINE Exponential() {
    Pair ratio = Constant(2);
    for (int i = 0; i < kBits; ++i) ratio = Root(ratio);
    Pair power = Constant(1);
    for (int64_t j = 0; j < kSteps; ++j, power = power * ratio) powers_.Set(j, power);
  }

  HWY_INLINE Pair Exp(Pair x) const { return ExpLess(x, Constant(0)); }

  // e^x - y, off by under 2^-81 e^x. Near x = 0 the power is 1, from which a y near 1 is taken
  // exactly, so the error is also under 2^-71 |x|.
  HWY_INLINE Pair ExpLess(Pair x, Pair y) const {
    const auto [steps, r] = Reduce(x, Scaled(Ln2(), All(1.0 / kSteps)));
    const auto scale =
        hn::Add(hn::ShiftLeft<52>(hn::ShiftRight<kBits>(steps)), hn::BitCast(U64(), All(1)));
    const Pair power = Scaled(powers_.At(steps), hn::BitCast(F64(), scale));
    return OnlyWhere(hn::Le(hn::Abs(x.high), All(600)), (power - y) + (power * Excess(r)));
  }

  // Its absolute error is under 2^-81, beside the square of the step.
  HWY_INLINE Pair Log(Pair x) const {
    const Doubles inverse = hn::Div(All(1), x.high);
    const Doubles guess = hn::MulAdd(x.low, inverse, hn::Log(F64(), x.high));
    return Corrected(guess, hn::Mul(ExpLess(Whole(guess), x).high, hn::Neg(inverse)));
  }

 private:
  static constexpr int kBits = 8;
  static constexpr int64_t kSteps = 1 << kBits;

  // e^r - 1, for |r| < 2^-9.5. Only the terms from r^3 / 6 on are rounded, five times.
  static HWY_INLINE Pair Excess(Pair r) {
    const Pair square = ExactlyMultiplied(r.high, r.high);
    const Pair first = Joined(r.high, hn::Mul(square.high, All(0.5)));
    const Doubles small = hn::MulAdd(square.low, All(0.5), hn::MulAdd(r.low, first.high, r.low));
    const Doubles series =
        Polynomial<5>(r.high, {1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6});
    return Joined(first.high,
                  hn::MulAdd(hn::Mul(square.high, r.high), series, hn::Add(first.low, small)));
  }

  Table<kSteps> powers_;  // 2^(j / kSteps)
};

class Circle {
 public:
  struct Point {
    Pair cosine;
    Pair sine;
  };

  // The zeros and ones of its table are exact.
  HWY_INLINE Circle() {
    Point step{Constant(0), Constant(1)};
    for (int64_t parts = 1; parts < kQuarter; parts *= 2) {
      step.cosine = Root(Scaled(Constant(1) + step.cosine, All(0.5)));
      step.sine = step.sine / Scaled(step.cosine, All(2));
    }
    Point at{Constant(1), Constant(0)};
    for (int64_t j = 0; j <= kQuarter; ++j, at = Turned(at, step)) {
      const Pair sine = j < kQuarter ? at.sine : Constant(1);
      for (const int64_t entry : {j, (2 * kQuarter) - j}) {
        sines_.Set(-entry, -sine);
        sines_.Set(entry, sine);
      }
    }
  }

  // The error of reducing x must be small beside each part.
  HWY_INLINE Point At(Doubles x) const {
    const auto [cosine, sine] = Near(x);
    const Doubles least = hn::Mul(hn::Abs(x), All(0x1p-32));
    const auto is_small = hn::Le(least, All(1));
    return {OnlyWhere(hn::And(is_small, hn::Ge(hn::Abs(cosine.high), least)), cosine),
            OnlyWhere(hn::And(is_small, hn::Ge(hn::Abs(sine.high), least)), sine)};
  }

  // As atan2.
  HWY_INLINE Pair Angle(Pair y, Pair x) const {
    const Doubles guess = Atan2::Approximate(y.high, x.high);
    const auto [cosine, sine] = Near(guess);
    const auto [along, across] = Turned({x, y}, {cosine, -sine});
    // An infinite length would make any guess seem right.
    const auto is_ahead = hn::And(hn::Gt(along.high, All(0)), hn::IsFinite(along.high));
    return OnlyWhere(hn::And(hn::Ge(hn::Abs(y.high), All(kLeast)), is_ahead),
                     Corrected(guess, hn::Div(across.high, along.high)));
  }

 private:
  static constexpr int64_t kQuarter = 256;  // steps in a right angle

  static HWY_INLINE Point Turned(const Point& a, const Point& by) {
    return {(a.cosine * by.cosine) - (a.sine * by.sine),
            (a.sine * by.cosine) + (a.cosine * by.sine)};
  }

  // With |r| < 2^-8.3, the five roundings of the term in r^3 are under 2^-70 |r|. Neither part of
  // the result is less than |r|.
  HWY_INLINE Point Near(Doubles x) const {
    const auto [steps, r] = Reduce(Whole(x), Scaled(Pi(), All(0.5 / kQuarter)));
    const Pair square = r * r;
    const Doubles z = square.high;
    const Doubles odd = Polynomial<3>(z, {-1.0 / 5040, 1.0 / 120, -1.0 / 6});
    const Doubles even = Polynomial<3>(z, {1.0 / 40320, -1.0 / 720, 1.0 / 24});
    const Pair one_less_half = Joined(All(1), hn::Mul(z, All(-0.5)));
    const Doubles small = hn::NegMulAdd(square.low, All(0.5), one_less_half.low);
    const Doubles of_low = hn::Mul(r.low, hn::NegMulAdd(z, All(1.0 / 6), All(1)));
    return Turned({sines_.At(hn::Add(steps, hn::Set(U64(), kQuarter))), sines_.At(steps)},
                  {Joined(one_less_half.high, hn::MulAdd(hn::Mul(z, z), even, small)),
                   Joined(r.high, hn::MulAdd(hn::Mul(z, r.high), odd, of_low))});
  }

  Table<4 * kQuarter> sines_;
};

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE::pairs
HWY_AFTER_NAMESPACE();

#endif
