// Functions of an f32, approximated in f64. Each is within its relative error `kError`, up to the
// magnitude `kLimit` if it has one.
#if defined(TRUETILE_APPROXIMATIONS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_APPROXIMATIONS_INL_H_
#undef TRUETILE_APPROXIMATIONS_INL_H_
#else
#define TRUETILE_APPROXIMATIONS_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "interp/simd/lanes-inl.h"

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
#pragma GCC unroll 32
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
  static constexpr double kError = Exp::kError;  // the product adds under 2^-45

  static HWY_INLINE Wide Approximate(Wide x) {
    return Exp::Approximate(hn::Mul(x, hn::Set(F64(), std::numbers::ln2)));
  }
};

struct Sigmoid {
  static constexpr double kError = 2 * Exp::kError;

  static HWY_INLINE Wide Approximate(Wide x) {
    const Wide one = hn::Set(F64(), 1.0);
    const Wide small = Exp::Approximate(hn::Neg(hn::Abs(x)));
    return hn::Div(hn::IfThenElse(hn::Gt(x, hn::Zero(F64())), one, small), hn::Add(one, small));
  }
};

struct Log {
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
  static constexpr double kError = 0x1p-50;  // two roundings

  static HWY_INLINE Wide Approximate(Wide x) { return hn::Div(hn::Set(F64(), 1.0), hn::Sqrt(x)); }
};

template <MapOp Which>
struct LogToBase {
  static constexpr double kError = 2 * Log::kError;

  static HWY_INLINE Wide Approximate(Wide x) {
    const double scale = Which == MapOp::kLog2 ? std::numbers::log2e : std::numbers::log10e;
    return hn::Mul(Log::Approximate(x), hn::Set(F64(), scale));
  }
};

struct Log1p {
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
  static constexpr double kError = 2 * Exp::kError;

  static HWY_INLINE Wide Approximate(Wide x) {
    const Wide half = hn::Set(F64(), 0.5);
    const Wide large = Exp::Approximate(hn::Abs(x));
    return hn::MulAdd(large, half, hn::Div(half, large));
  }
};

// Five terms of the Taylor series around the nearest multiple of 1/128, where the C library gives
// the value and the slope. The next term is under 2^-39 of the result.
template <MapOp Which>
class ErrorFunction {
  static constexpr float kLast = 511.0F / 128;  // from here on, erf is 1 in f32

 public:
  static constexpr float kLimit =
      Which == MapOp::kErf ? std::numeric_limits<float>::infinity() : kLast;
  static constexpr double kError = 0x1p-38;

  static HWY_INLINE Wide Approximate(Wide x) {
    static const Nodes kNodes;
    const F64 d;
    const Wide last = hn::Set(d, double{kLast});
    const Wide clamped = hn::IfThenElse(hn::Gt(hn::Abs(x), last), hn::CopySign(last, x), x);
    const Wide shifted = hn::Add(clamped, hn::Set(d, kIntegerShift / 128));
    const Wide node = hn::Sub(shifted, hn::Set(d, kIntegerShift / 128));
    const Wide h = hn::Sub(clamped, node);
    const Wide square = hn::Mul(node, node);
    Wide series = Polynomial<3>(square, {2.0 / 15, -2.0 / 5, 1.0 / 10});
    series = hn::MulAdd(series, h, hn::Mul(node, Polynomial<2>(square, {-1.0 / 3, 0.5})));
    series = hn::MulAdd(series, h, Polynomial<2>(square, {2.0 / 3, -1.0 / 3}));
    series = hn::MulAdd(hn::MulSub(series, h, node), hn::Mul(h, h), h);
    const hn::RebindToSigned<F64> di;
    const auto entries = hn::And(hn::BitCast(di, shifted), hn::Set(di, Nodes::kCount - 1));
    const Wide y = hn::MulAdd(hn::GatherIndex(d, kNodes.slopes.data(), entries), series,
                              hn::GatherIndex(d, kNodes.values.data(), entries));
    return Which == MapOp::kErf ? hn::CopySign(y, x) : y;
  }

 private:
  // The negative ones come last.
  struct Nodes {
    static constexpr int kCount = 1024;

    Nodes() {
      for (int i = 0; i < kCount; ++i) {
        const double x = (i < kCount / 2 ? i : i - kCount) / 128.0;
        values[i] = Which == MapOp::kErf ? std::erf(x) : std::erfc(x);
        slopes[i] = (Which == MapOp::kErf ? 2 : -2) * std::numbers::inv_sqrtpi * std::exp(-x * x);
      }
    }

    std::array<double, kCount> values{};
    std::array<double, kCount> slopes{};
  };
};

// The sum of (x/2)^2k / k!^2.
struct Bessel {
  static constexpr float kLimit = 20;
  static constexpr double kError = 0x1p-44;  // the terms that are left out are under 2^-51

  static HWY_INLINE Wide Approximate(Wide x) {
    static constexpr auto kFactors = [] {
      std::array<double, 33> factors{1};
      for (int k = 1; k < std::ssize(factors); ++k) factors[k] = factors[k - 1] / (4 * k * k);
      std::ranges::reverse(factors);
      return factors;
    }();
    return Polynomial(hn::Mul(x, x), kFactors);
  }
};

// The greatest magnitude for which Highway documents its error, or a little less.
constexpr float LimitInHighway(MapOp function) {
  using enum MapOp;
  if (function == kSin || function == kCos || function == kTan) return 39000;
  if (function == kSinh || function == kExpm1) return 700;
  if (function == kAsin || function == kAcos) return 1;
  if (function == kAtanh) return 1 - 0x1p-24F;
  using Limits = std::numeric_limits<float>;
  return function == kTanh ? Limits::infinity() : Limits::max();
}

// Highway documents its functions to within 4 ULP, and this is a thousand times that.
template <MapOp Which>
struct FromHighway {
  static constexpr double kError = 0x1p-40;
  static constexpr float kLimit = LimitInHighway(Which);

  static HWY_INLINE Wide Approximate(Wide x) {
    using enum MapOp;
    const F64 d;
    if constexpr (Which == kCos) return hn::Cos(d, x);
    if constexpr (Which == kAcos) return hn::Acos(d, x);
    if constexpr (Which == kAcosh)
      return hn::IfThenElse(hn::Ge(x, hn::Set(d, 1.0)), hn::Acosh(d, x), hn::NaN(d));
    // Some of the others lose the sign of zero.
    return hn::IfThenElse(hn::Eq(x, hn::Zero(d)), x, ThroughZero(x));
  }

  static HWY_INLINE Wide ThroughZero(Wide x) {
    using enum MapOp;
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

// These have two operands, and give NaN where their error does not hold.

struct Power {
  // Exp takes no more than 110, which multiplies the error of the logarithm.
  static constexpr double kError = 128 * Log::kError;

  static HWY_INLINE Wide Approximate(Wide base, Wide exponent) {
    return hn::Mul(Sign(base, exponent),
                   Exp::Approximate(hn::Mul(exponent, Log::Approximate(hn::Abs(base)))));
  }

  // 1 or -1, or NaN for a negative base and an exponent that is not whole.
  static HWY_INLINE Wide Sign(Wide base, Wide exponent) {
    const F64 d;
    const Wide one = hn::Set(d, 1.0);
    const Wide half = hn::Mul(exponent, hn::Set(d, 0.5));
    const Wide of_whole =
        hn::IfThenElse(hn::Eq(hn::Round(half), half), one, hn::CopySign(one, base));
    return hn::IfThenElse(hn::Eq(hn::Round(exponent), exponent), of_whole,
                          hn::IfThenElse(hn::Lt(base, hn::Zero(d)), hn::NaN(d), one));
  }
};

struct Atan2 {
  static constexpr double kError = FromHighway<MapOp::kAtan>::kError;

  static HWY_INLINE Wide Approximate(Wide y, Wide x) {
    const F64 d;
    const Wide slope = hn::Abs(hn::Div(y, x));
    const Wide acute = hn::IfThenElse(hn::IsFinite(slope), hn::Atan(d, slope), hn::NaN(d));
    const Wide obtuse = hn::Sub(hn::Set(d, std::numbers::pi), acute);
    return hn::CopySign(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), obtuse, acute), y);
  }
};

struct Hypot {
  static constexpr double kError = 0x1p-50;  // two roundings

  static HWY_INLINE Wide Approximate(Wide a, Wide b) {
    return hn::Sqrt(hn::MulAdd(a, a, hn::Mul(b, b)));
  }
};

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
