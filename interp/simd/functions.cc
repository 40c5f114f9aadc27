// Correctly rounded f32 functions. Each is approximated in f64 within a proven relative error. If
// both ends of that interval round to one f32, it is the answer; if not, MPFR decides.
#include "semantics/numbers/functions.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "interp/simd/dispatch.h"
#include "interp/simd/kernels.h"
#include "interp/simd/plain.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "interp/simd/functions.cc"
#include <hwy/foreach_target.h>
// These are read once for each target, so they follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>

#include "interp/simd/map-inl.h"
#include "interp/simd/twofold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
namespace {
#if HWY_TARGET == HWY_SCALAR
void Install(Kernels& /*kernels*/) {}
#else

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
constexpr double kIntegerShift = 0x1.8p52;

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

// Highway documents its functions to within 4 ULP, and this is a thousand times that. Past its
// limit a function starts from the C library.
template <Function Which>
struct FromHighway {
  static constexpr Function kFunction = Which;
  static constexpr double kError = 0x1p-40;
  static constexpr float kLimit = Which == Function::kAsin ? 1
                                  : Which == Function::kTanh
                                      ? std::numeric_limits<float>::infinity()
                                      : 39000;

  static HWY_INLINE Wide Approximate(Wide x) {
    const F64 d;
    if constexpr (Which == Function::kCos) return hn::Cos(d, x);
    if constexpr (Which == Function::kAsin) return hn::Asin(d, x);
    if constexpr (Which == Function::kTanh) return hn::Tanh(d, x);
    // Its sine loses the sign of zero.
    if constexpr (Which == Function::kSin)
      return hn::IfThenElse(hn::Eq(x, hn::Zero(d)), x, hn::Sin(d, x));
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

uint32_t EvaluateOne(Function function, float x) {
  // The difference of two close numbers has few bits, so 1 + x is often a tie that x^2 decides.
  if (function == Function::kExp && std::abs(x) < 1) {
    const double excess = std::expm1(double{x});
    const double error = (std::abs(excess) * Exp::kError) + 0x1p-50;
    const auto low = static_cast<float>(1 + excess - error);
    if (low == static_cast<float>(1 + excess + error)) return std::bit_cast<uint32_t>(low);
  }
  if (function == Function::kSin) return RoundFromLibrary(function, x, std::sin(double{x}));
  if (function == Function::kCos) return RoundFromLibrary(function, x, std::cos(double{x}));
  if (function == Function::kAsin) return RoundFromLibrary(function, x, std::asin(double{x}));
  return static_cast<uint32_t>(Evaluate(function, DType::kF32, std::bit_cast<uint32_t>(x)));
}

// `out` and `outer` have the two ends of each element's interval.
HWY_NOINLINE void EvaluateDoubtful(Function function, float limit, const float* in,
                                   const float* outer, float* out) {
  for (int64_t i = 0; i < kLanes<double>; ++i) {
    if (out[i] != outer[i] || !(std::abs(in[i]) <= limit)) {
      out[i] = std::bit_cast<float>(EvaluateOne(function, in[i]));
    }
  }
}

template <class Method>
HWY_INLINE void Round(float* out, const float* in) {
  const HalfF32 d;
  const auto x = hn::LoadU(d, in);
  const Wide y = Method::Approximate(hn::PromoteTo(F64(), x));
  const auto inner = hn::DemoteTo(d, hn::Mul(y, hn::Set(F64(), 1 - Method::kError)));
  const auto outer = hn::DemoteTo(d, hn::Mul(y, hn::Set(F64(), 1 + Method::kError)));
  hn::StoreU(Canonical(inner), d, out);
  bool is_settled = hn::AllFalse(d, hn::Lt(hn::Abs(inner), hn::Abs(outer)));
  float limit = std::numeric_limits<float>::infinity();
  if constexpr (requires { Method::kLimit; }) {
    limit = Method::kLimit;
    is_settled = is_settled && hn::AllTrue(d, hn::Le(hn::Abs(x), hn::Set(d, limit)));
  }
  if (HWY_LIKELY(is_settled)) return;
  std::array<float, kLanes<double> > outers;
  hn::StoreU(outer, d, outers.data());
  EvaluateDoubtful(Method::kFunction, limit, in, outers.data(), out);
}

template <class Method>
bool Rounded(const MapArgs& args) {
  Map<kLanes<double>, float, float>(
      args, [](float* out, const float* in) HWY_ATTR { Round<Method>(out, in); });
  return true;
}

// For a vector that a method in f32 has left in doubt.
template <class Method>
HWY_NOINLINE void RoundBothHalves(float* out, const float* in) {
  for (const int64_t i : {int64_t{0}, kLanes<double>}) Round<Method>(out + i, in + i);
}

template <class Quick, class Method>
bool RoundedTwofold(const MapArgs& args) {
  if constexpr (!Quick::kIsUsable) return Rounded<Method>(args);
  static const Quick kQuick;
  Map<kLanes<float>, float, float>(args, [](float* out, const float* in) HWY_ATTR {
    if (HWY_UNLIKELY(!kQuick.Try(out, hn::LoadU(F32(), in)))) RoundBothHalves<Method>(out, in);
  });
  return true;
}

template <class T>
bool SquareRoot(const MapArgs& args) {
  Map<kLanes<T>, T, T>(args, [](T* out, const T* in) HWY_ATTR {
    const hn::ScalableTag<T> d;
    hn::StoreU(Canonical(hn::Sqrt(hn::LoadU(d, in))), d, out);
  });
  return true;
}

void Install(Kernels& kernels) {
  kernels.map[MapOp::kExp][DType::kF32] = RoundedTwofold<twofold::Exp, Exp>;
  kernels.map[MapOp::kExp2][DType::kF32] = Rounded<Exp2>;
  kernels.map[MapOp::kSigmoid][DType::kF32] = Rounded<Sigmoid>;
  kernels.map[MapOp::kSin][DType::kF32] = Rounded<FromHighway<Function::kSin> >;
  kernels.map[MapOp::kCos][DType::kF32] = Rounded<FromHighway<Function::kCos> >;
  kernels.map[MapOp::kAsin][DType::kF32] = Rounded<FromHighway<Function::kAsin> >;
  kernels.map[MapOp::kTanh][DType::kF32] = Rounded<FromHighway<Function::kTanh> >;
  kernels.map[MapOp::kLog][DType::kF32] = RoundedTwofold<twofold::Log, Log>;
  kernels.map[MapOp::kRsqrt][DType::kF32] = RoundedTwofold<twofold::Rsqrt, Rsqrt>;
  kernels.map[MapOp::kSqrt][DType::kF32] = SquareRoot<float>;
  kernels.map[MapOp::kSqrt][DType::kF64] = SquareRoot<double>;
}

#endif
}  // namespace
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace truetile::interp::simd {

HWY_EXPORT(Install);

void InstallFunctions(int64_t target, Kernels& kernels) {
  ForTarget(HWY_DISPATCH_TABLE(Install), target)(kernels);
}

}  // namespace truetile::interp::simd
#endif
