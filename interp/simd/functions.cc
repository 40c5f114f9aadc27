// Correctly rounded f32 functions. Each is approximated in f64 within a proven relative error. If
// both ends of that interval round to one f32, it is the answer; if not, MapElement decides.
#include <bit>
#include <cmath>

#include "interp/simd/dispatch.h"
#include "interp/simd/kernels.h"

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

using Narrow = hn::Vec<HalfF32>;

// `out` and `outer` have the two ends of each element's interval.
HWY_NOINLINE void EvaluateDoubtful(MapOp op, float limit, const float* in, const float* outer,
                                   float* out) {
  for (int64_t i = 0; i < kLanes<double>; ++i) {
    if (out[i] == outer[i] && std::abs(in[i]) <= limit) continue;
    const Bits bits = MapElement(op, DType::kF32, std::bit_cast<uint32_t>(in[i]));
    out[i] = std::bit_cast<float>(static_cast<uint32_t>(bits));
  }
}

HWY_INLINE Narrow RoundedTimes(Wide y, double factor) {
  return hn::DemoteTo(HalfF32(), hn::Mul(y, hn::Set(F64(), factor)));
}

template <MapOp Which, class Method>
HWY_INLINE void Round(float* out, const float* in) {
  const HalfF32 d;
  const Narrow x = hn::LoadU(d, in);
  const Wide y = Method::Approximate(hn::PromoteTo(F64(), x));
  const Narrow inner = RoundedTimes(y, 1 - Method::kError);
  const Narrow outer = RoundedTimes(y, 1 + Method::kError);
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
  EvaluateDoubtful(Which, limit, in, outers.data(), out);
}

template <MapOp Which, class Method>
bool Rounded(const MapArgs& args) {
  Map<kLanes<double>, float, float>(
      args, [](float* out, const float* in) HWY_ATTR { Round<Which, Method>(out, in); });
  return true;
}

template <MapOp Which, class Method>
bool RoundedOfTwo(const MapArgs& args) {
  return MapMostLanes<Which>(args, HalfF32(), [](Narrow a, Narrow b) HWY_ATTR {
    const Wide y = Method::Approximate(hn::PromoteTo(F64(), a), hn::PromoteTo(F64(), b));
    const Narrow inner = RoundedTimes(y, 1 - Method::kError);
    return hn::IfThenElse(hn::Eq(inner, RoundedTimes(y, 1 + Method::kError)), inner,
                          hn::NaN(HalfF32()));
  });
}

// For a vector that a method in f32 has left in doubt.
template <MapOp Which, class Method>
HWY_NOINLINE void RoundBothHalves(float* out, const float* in) {
  for (const int64_t i : {int64_t{0}, kLanes<double>}) Round<Which, Method>(out + i, in + i);
}

template <MapOp Which, class Quick, class Method>
bool RoundedTwofold(const MapArgs& args) {
  if constexpr (!Quick::kIsUsable) return Rounded<Which, Method>(args);
  static const Quick kQuick;
  Map<kLanes<float>, float, float>(args, [](float* out, const float* in) HWY_ATTR {
    if (HWY_UNLIKELY(!kQuick.Try(out, hn::LoadU(F32(), in))))
      RoundBothHalves<Which, Method>(out, in);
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

template <MapOp... Which>
void InstallFromHighway(Kernels& kernels) {
  ((kernels.map[Which][DType::kF32] = Rounded<Which, FromHighway<Which> >), ...);
}

void Install(Kernels& kernels) {
  using enum MapOp;
  using enum DType;
  InstallFromHighway<kSin, kCos, kTan, kAsin, kAcos, kAtan, kSinh, kTanh, kAsinh, kAcosh, kAtanh,
                     kExpm1>(kernels);
  kernels.map[kExp2][kF32] = Rounded<kExp2, Exp2>;
  kernels.map[kSigmoid][kF32] = Rounded<kSigmoid, Sigmoid>;
  kernels.map[kCosh][kF32] = Rounded<kCosh, Cosh>;
  kernels.map[kLog1p][kF32] = Rounded<kLog1p, Log1p>;
  kernels.map[kLog2][kF32] = Rounded<kLog2, LogToBase<kLog2> >;
  kernels.map[kLog10][kF32] = Rounded<kLog10, LogToBase<kLog10> >;
  kernels.map[kErf][kF32] = Rounded<kErf, ErrorFunction<kErf> >;
  kernels.map[kErfc][kF32] = Rounded<kErfc, ErrorFunction<kErfc> >;
  kernels.map[kI0][kF32] = Rounded<kI0, Bessel>;
  kernels.map[kPow][kF32] = RoundedOfTwo<kPow, Power>;
  kernels.map[kAtan2][kF32] = RoundedOfTwo<kAtan2, Atan2>;
  kernels.map[kHypot][kF32] = RoundedOfTwo<kHypot, Hypot>;
  kernels.map[kExp][kF32] = RoundedTwofold<kExp, twofold::Exp, Exp>;
  kernels.map[kLog][kF32] = RoundedTwofold<kLog, twofold::Log, Log>;
  kernels.map[kRsqrt][kF32] = RoundedTwofold<kRsqrt, twofold::Rsqrt, Rsqrt>;
  kernels.map[kSqrt][kF32] = SquareRoot<float>;
  kernels.map[kSqrt][kF64] = SquareRoot<double>;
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
