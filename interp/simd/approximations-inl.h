// Functions of an f32, approximated in f64. Each is within its relative error `kError`.
#if defined(TRUETILE_APPROXIMATIONS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_APPROXIMATIONS_INL_H_
#undef TRUETILE_APPROXIMATIONS_INL_H_
#else
#define TRUETILE_APPROXIMATIONS_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <limits>
#include <numbers>

#include "interp/simd/lanes-inl.h"
#include "semantics/numbers/functions.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR

using Wide = hn::Vec<F64>;

// The even and the odd terms are summed apart, so that each step waits for half as many others.
template <size_t N>
HWY_INLINE Wide Polynomial(Wide x, const std::array<double, N>& highest_first) {
  const F64 d;
  const Wide square = hn::Mul(x, x);
  Wide before = hn::Set(d, highest_first[0]);
  Wide last = hn::Set(d, highest_first[1]);
#pragma GCC unroll 16
  for (size_t i = 2; i < N; ++i) {
    const Wide next = hn::MulAdd(before, square, hn::Set(d, highest_first[i]));
    before = last;
    last = next;
  }
  return hn::MulAdd(before, x, last);
}

// Adding this rounds a small double to a whole number, which then stands in its low bits.
inline constexpr double kIntegerShift = 0x1.8p52;

struct Exp {
  static constexpr Function kFunction = Function::kExp;
  // With |r| <= ln(2)/2 the Taylor series is off by under 2^-41.4, and r itself by under 2^-45.
  static constexpr double kError = 0x1p-40;

  static HWY_INLINE Wide Approximate(Wide x) {
    const F64 d;
    // Beyond these an f32 result is zero or infinite.
    const Wide clamped = hn::Min(hn::Max(x, hn::Set(d, -110.0)), hn::Set(d, 90.0));
    const Wide shifted =
        hn::MulAdd(clamped, hn::Set(d, std::numbers::log2e), hn::Set(d, kIntegerShift));
    const Wide k = hn::Sub(shifted, hn::Set(d, kIntegerShift));
    const Wide r = hn::NegMulAdd(k, hn::Set(d, std::numbers::ln2), clamped);
    const Wide series = Polynomial<11>(r, {1.0 / 3628800, 1.0 / 362880, 1.0 / 40320, 1.0 / 5040,
                                           1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1, 1});
    const auto scaled =
        hn::Add(hn::BitCast(U64(), series), hn::ShiftLeft<52>(hn::BitCast(U64(), shifted)));
    return hn::IfThenElse(hn::Eq(x, x), hn::BitCast(d, scaled), x);
  }
};

struct Exp2 {
  static constexpr Function kFunction = Function::kExp2;
  static constexpr double kError = Exp::kError;  // the product adds under 2^-45

  static HWY_INLINE Wide Approximate(Wide x) {
    return Exp::Approximate(hn::Mul(x, hn::Set(F64(), std::numbers::ln2)));
  }
};

struct Sigmoid {
  static constexpr Function kFunction = Function::kSigmoid;
  static constexpr double kError = 2 * Exp::kError;

  static HWY_INLINE Wide Approximate(Wide x) {
    const Wide one = hn::Set(F64(), 1.0);
    const Wide small = Exp::Approximate(hn::Neg(hn::Abs(x)));
    return hn::Div(hn::IfThenElse(hn::Gt(x, hn::Zero(F64())), one, small), hn::Add(one, small));
  }
};

struct Log {
  static constexpr Function kFunction = Function::kLog;
  // With |s| <= 0.1716 the series of atanh is off by under 2^-44.7, and the sum loses at most a
  // bit.
  static constexpr double kError = 0x1p-42;

  static HWY_INLINE Wide Approximate(Wide x) {
    const F64 d;
    const U64 du;
    const Wide one = hn::Set(d, 1.0);
    const Wide infinity = hn::Set(d, std::numeric_limits<double>::infinity());
    // x = m * 2^k, with m in [sqrt(1/2), sqrt(2)).
    const auto root_half = hn::BitCast(du, hn::Set(d, std::numbers::sqrt2 / 2));
    const auto moved = hn::Add(hn::BitCast(du, x), hn::Sub(hn::BitCast(du, one), root_half));
    const auto fraction = hn::And(moved, hn::Set(du, (uint64_t{1} << 52) - 1));
    const Wide m = hn::BitCast(d, hn::Add(fraction, root_half));
    const auto biased =
        hn::Or(hn::ShiftRight<52>(moved), hn::BitCast(du, hn::Set(d, kIntegerShift)));
    const Wide k = hn::Sub(hn::BitCast(d, biased), hn::Set(d, kIntegerShift + 1023));

    const Wide s = hn::Div(hn::Sub(m, one), hn::Add(m, one));
    const Wide series = Polynomial<8>(
        hn::Mul(s, s), {2.0 / 15, 2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2});
    Wide y = hn::MulAdd(k, hn::Set(d, std::numbers::ln2), hn::Mul(s, series));
    y = hn::IfThenElse(hn::Eq(x, infinity), x, y);
    y = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(infinity), y);
    return hn::IfThenElse(hn::Ge(x, hn::Zero(d)), y, hn::NaN(d));
  }
};

struct Rsqrt {
  static constexpr Function kFunction = Function::kRsqrt;
  static constexpr double kError = 0x1p-50;  // two roundings

  static HWY_INLINE Wide Approximate(Wide x) { return hn::Div(hn::Set(F64(), 1.0), hn::Sqrt(x)); }
};

template <Function Which>
struct LogToBase {
  static constexpr Function kFunction = Which;
  static constexpr double kError = 2 * Log::kError;

  static HWY_INLINE Wide Approximate(Wide x) {
    const double scale = Which == Function::kLog2 ? std::numbers::log2e : std::numbers::log10e;
    return hn::Mul(Log::Approximate(x), hn::Set(F64(), scale));
  }
};

struct Log1p {
  static constexpr Function kFunction = Function::kLog1p;
  static constexpr double kError = 2 * Log::kError;

  static HWY_INLINE Wide Approximate(Wide x) {
    const F64 d;
    const Wide one = hn::Set(d, 1.0);
    // Below this 1 + x loses bits of x, and two terms of the series are off by under 2^-59.
    const auto is_tiny = hn::Lt(hn::Abs(x), hn::Set(d, 0x1p-29));
    return hn::IfThenElse(is_tiny, hn::Mul(x, hn::NegMulAdd(x, hn::Set(d, 0.5), one)),
                          Log::Approximate(hn::Add(one, x)));
  }
};

struct Cosh {
  static constexpr Function kFunction = Function::kCosh;
  static constexpr double kError = 2 * Exp::kError;

  static HWY_INLINE Wide Approximate(Wide x) {
    const Wide half = hn::Set(F64(), 0.5);
    const Wide large = Exp::Approximate(hn::Abs(x));
    return hn::MulAdd(large, half, hn::Div(half, large));
  }
};

// The greatest magnitude for which Highway documents its error, or a little less.
constexpr float LimitInHighway(Function function) {
  using enum Function;
  if (function == kSin || function == kCos || function == kTan) return 39000;
  if (function == kSinh || function == kExpm1) return 700;
  if (function == kAsin || function == kAcos) return 1;
  if (function == kAtanh) return 1 - 0x1p-24F;
  using Limits = std::numeric_limits<float>;
  return function == kTanh ? Limits::infinity() : Limits::max();
}

// Highway documents its functions to within 4 ULP, and this is a thousand times that. Past its
// limit, or in doubt, a function starts again from the C library.
template <Function Which, double (*Library)(double)>
struct FromHighway {
  static constexpr Function kFunction = Which;
  static constexpr double kError = 0x1p-40;
  static constexpr float kLimit = LimitInHighway(Which);
  static constexpr auto kLibrary = Library;

  static HWY_INLINE Wide Approximate(Wide x) {
    using enum Function;
    const F64 d;
    if constexpr (Which == kCos) return hn::Cos(d, x);
    if constexpr (Which == kAcos) return hn::Acos(d, x);
    if constexpr (Which == kAcosh)
      return hn::IfThenElse(hn::Ge(x, hn::Set(d, 1.0)), hn::Acosh(d, x), hn::NaN(d));
    // Some of the others lose the sign of zero.
    return hn::IfThenElse(hn::Eq(x, hn::Zero(d)), x, ThroughZero(x));
  }

  static HWY_INLINE Wide ThroughZero(Wide x) {
    using enum Function;
    const F64 d;
    if constexpr (Which == kSin) return hn::Sin(d, x);
    if constexpr (Which == kTan) return hn::Div(hn::Sin(d, x), hn::Cos(d, x));
    if constexpr (Which == kAsin) return hn::Asin(d, x);
    if constexpr (Which == kAtan) return hn::Atan(d, x);
    if constexpr (Which == kSinh) return hn::Sinh(d, x);
    if constexpr (Which == kTanh) return hn::Tanh(d, x);
    if constexpr (Which == kAsinh) return hn::Asinh(d, x);
    if constexpr (Which == kAtanh) return hn::Atanh(d, x);
    return hn::Expm1(d, x);
  }
};

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
