// Correctly rounded f64 functions. Each is approximated as a pair of doubles. If both ends of its
// interval round to one double, that is the answer; if not, MPFR decides.
#include <bit>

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

// NaN where the rounding is in doubt.
HWY_INLINE Doubles Rounded(Pair y) {
  const Doubles size = hn::Abs(y.high);
  return RoundedWithin(OnlyWhere(hn::Ge(size, All(pairs::kLeast)), y),
                       hn::Mul(size, All(Formulas::kError)));
}

// Gives false if it left a NaN.
template <MapOp Which>
bool TryAll(const MapArgs& args) {
  const Formulas& formulas = TheFormulas();
  bool is_settled = true;
  const auto map = [&](double* out, const double* a, const double* b) HWY_ATTR {
    const Doubles x = hn::LoadU(F64(), a);
    Doubles y = Rounded(formulas.Of<Which>(x, hn::LoadU(F64(), b)));
    if constexpr (Formulas::IsOdd(Which))
      y = hn::IfThenElse(hn::Lt(hn::Abs(x), All(Formulas::kTiny)), x, y);
    hn::StoreU(y, F64(), out);
    is_settled &= hn::AllTrue(F64(), hn::Eq(y, y));
  };
  if constexpr (IsFunctionOfOne(Which)) {
    Map<kLanes<double>, double, double>(
        args, [&](double* out, const double* in) HWY_ATTR { map(out, in, in); });
  } else {
    Map<kLanes<double>, double, double, double>(args, map);
  }
  return is_settled;
}

// Replaces each NaN of the result with the reference's.
HWY_NOINLINE void EvaluateDoubtful(const OpDef& def, const MapArgs& args) {
  const Op bare{.def = &def};
  Bits* out = reinterpret_cast<Bits*>(args.out);
  for (int64_t row = 0; row < args.rows; ++row) {
    for (int64_t i = 0; i < args.columns; ++i, ++out) {
      if (!std::isnan(std::bit_cast<double>(*out))) continue;
      ElementArgs element{bare, DType::kF64};
      for (size_t k = 0; k < def.operands.size(); ++k)
        element.in[k] = args.in[k].Row<Bits>(row)[args.in[k].repeats ? 0 : i];
      *out = def.element(element);
    }
  }
}

template <MapOp Which>
void InstallFunction(Kernels& kernels) {
  const OpDef& def = FindOp(kMapOpNames[Which]);
  kernels.map[Which][DType::kF64] = [&def](const MapArgs& args) {
    if (!TryAll<Which>(args)) EvaluateDoubtful(def, args);
    return true;
  };
}

template <MapOp... Which>
void InstallEach(Kernels& kernels) {
  (InstallFunction<Which>(kernels), ...);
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
