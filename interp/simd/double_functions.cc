// Correctly rounded f64 functions. Each is approximated as a pair of doubles. If both ends of its
// interval round to one double, that is the answer; if not, MPFR decides.
#include "interp/simd/dispatch.h"
#include "interp/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "interp/simd/double_functions.cc"
#include <hwy/foreach_target.h>
// These are read once for each target, so they follow foreach_target.h.
#include "interp/simd/map-inl.h"
#include "interp/simd/pair_formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
namespace {
#if HWY_TARGET == HWY_SCALAR || !HWY_NATIVE_FMA
void Install(Kernels& /*kernels*/) {}
#else

using pairs::All;
using pairs::Formulas;
using pairs::Pair;

const Formulas& TheFormulas() {
  static const Formulas kFormulas;
  return kFormulas;
}

template <MapOp Which>
bool Rounded(const MapArgs& args) {
  const Formulas& formulas = TheFormulas();
  return MapMostLanes<Which>(args, F64(), [&](Doubles a, Doubles b) HWY_ATTR {
    const Pair y = formulas.Of<Which>(a, b);
    const Doubles size = hn::Abs(y.high);
    const Doubles rounded = RoundedWithin(OnlyWhere(hn::Ge(size, All(pairs::kLeast)), y),
                                          hn::Mul(size, All(Formulas::kError)));
    if constexpr (!Formulas::IsOdd(Which)) return rounded;
    return hn::IfThenElse(hn::Lt(hn::Abs(a), All(Formulas::kTiny)), a, rounded);
  });
}

template <MapOp... Which>
void InstallEach(Kernels& kernels) {
  ((kernels.map[Which][DType::kF64] = Rounded<Which>), ...);
}

void Install(Kernels& kernels) {
  using enum MapOp;
  InstallEach<kRsqrt, kExp, kExp2, kExpm1, kSigmoid, kLog, kLog2, kLog10, kLog1p, kSin, kCos, kTan,
              kAsin, kAcos, kAtan, kSinh, kCosh, kTanh, kAsinh, kAcosh, kAtanh, kPow, kAtan2,
              kHypot>(kernels);
}

#endif
}  // namespace
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace truetile::interp::simd {

HWY_EXPORT(Install);

void InstallDoubleFunctions(int64_t target, Kernels& kernels) {
  ForTarget(HWY_DISPATCH_TABLE(Install), target)(kernels);
}

}  // namespace truetile::interp::simd
#endif
