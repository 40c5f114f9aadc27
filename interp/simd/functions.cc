// Correctly rounded f32 functions. Each is approximated in f64 within a proven relative error. If
// both ends of that interval round to one f32, it is the answer; if not, MPFR decides.
#include "semantics/numbers/functions.h"

#include <bit>
#include <cmath>

#include "interp/simd/dispatch.h"
#include "interp/simd/kernels.h"
#include "interp/simd/plain.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "interp/simd/functions.cc"
#include <hwy/foreach_target.h>
// These are read once for each target, so they follow foreach_target.h.
#include "interp/simd/approximations-inl.h"
#include "interp/simd/map-inl.h"
#include "interp/simd/twofold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
namespace {
#if HWY_TARGET == HWY_SCALAR
void Install(Kernels& /*kernels*/) {}
#else

template <class Method>
uint32_t EvaluateOne(float x) {
  constexpr Function kWhich = Method::kFunction;
  // The difference of two close numbers has few bits, so 1 + x is often a tie that x^2 decides.
  if (kWhich == Function::kExp && std::abs(x) < 1) {
    const double excess = std::expm1(double{x});
    const double error = (std::abs(excess) * Exp::kError) + 0x1p-50;
    const auto low = static_cast<float>(1 + excess - error);
    if (low == static_cast<float>(1 + excess + error)) return std::bit_cast<uint32_t>(low);
  }
  if constexpr (requires { Method::kLibrary; })
    return RoundFromLibrary(kWhich, x, Method::kLibrary(double{x}));
  return static_cast<uint32_t>(Evaluate(kWhich, DType::kF32, std::bit_cast<uint32_t>(x)));
}

// `out` and `outer` have the two ends of each element's interval.
template <class Method>
HWY_NOINLINE void EvaluateDoubtful(float limit, const float* in, const float* outer, float* out) {
  for (int64_t i = 0; i < kLanes<double>; ++i) {
    if (out[i] != outer[i] || !(std::abs(in[i]) <= limit))
      out[i] = std::bit_cast<float>(EvaluateOne<Method>(in[i]));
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
  EvaluateDoubtful<Method>(limit, in, outers.data(), out);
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
  using enum Function;
  const auto install = [&]<class Method>(MapOp op, Method /*unused*/) {
    kernels.map[op][DType::kF32] = Rounded<Method>;
  };
  install(MapOp::kExp2, Exp2());
  install(MapOp::kSigmoid, Sigmoid());
  install(MapOp::kCosh, Cosh());
  install(MapOp::kLog1p, Log1p());
  install(MapOp::kLog2, LogToBase<kLog2>());
  install(MapOp::kLog10, LogToBase<kLog10>());
  install(MapOp::kSin, FromHighway<kSin, ::sin>());
  install(MapOp::kCos, FromHighway<kCos, ::cos>());
  install(MapOp::kTan, FromHighway<kTan, ::tan>());
  install(MapOp::kAsin, FromHighway<kAsin, ::asin>());
  install(MapOp::kAcos, FromHighway<kAcos, ::acos>());
  install(MapOp::kAtan, FromHighway<kAtan, ::atan>());
  install(MapOp::kSinh, FromHighway<kSinh, ::sinh>());
  install(MapOp::kTanh, FromHighway<kTanh, ::tanh>());
  install(MapOp::kAsinh, FromHighway<kAsinh, ::asinh>());
  install(MapOp::kAcosh, FromHighway<kAcosh, ::acosh>());
  install(MapOp::kAtanh, FromHighway<kAtanh, ::atanh>());
  install(MapOp::kExpm1, FromHighway<kExpm1, ::expm1>());
  kernels.map[MapOp::kExp][DType::kF32] = RoundedTwofold<twofold::Exp, Exp>;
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
