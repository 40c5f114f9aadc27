// Functions of single elements. They round the C library's f64 result, if its error cannot matter.
#include <cmath>

#include "interp/simd/elements.h"
#include "interp/simd/native.h"
#include "interp/simd/plain.h"

namespace truetile::interp::simd {
namespace {

using enum MapOp;

template <DType Type>
Answer Rounded(double y) {
  const Bits inner = NativeFloat<Type>::Write(y * (1 - kLibraryError));
  return {inner, std::isnan(y) || inner != NativeFloat<Type>::Write(y * (1 + kLibraryError))};
}

template <double (*Approximate)(double)>
Answer OfOne(Bits a, Bits /*b*/, const MapArgs& /*args*/) {
  return Rounded<DType::kF32>(Approximate(NativeFloat<DType::kF32>::Read(a)));
}

template <DType Type, double (*Approximate)(double, double)>
Answer OfTwo(Bits a, Bits b, const MapArgs& /*args*/) {
  return Rounded<Type>(Approximate(NativeFloat<Type>::Read(a), NativeFloat<Type>::Read(b)));
}

double Rsqrt(double x) { return 1 / std::sqrt(x); }
double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

// The narrower floats have tables for the functions of one operand.
void InstallElementFunctions(ElementMaps& maps) {
  constexpr DType kF32 = DType::kF32;
  maps[kRsqrt][kF32] = OfOne<Rsqrt>;
  maps[kSigmoid][kF32] = OfOne<Sigmoid>;
  maps[kExp][kF32] = OfOne<::exp>;
  maps[kExp2][kF32] = OfOne<::exp2>;
  maps[kExpm1][kF32] = OfOne<::expm1>;
  maps[kLog][kF32] = OfOne<::log>;
  maps[kLog2][kF32] = OfOne<::log2>;
  maps[kLog10][kF32] = OfOne<::log10>;
  maps[kLog1p][kF32] = OfOne<::log1p>;
  maps[kSin][kF32] = OfOne<::sin>;
  maps[kCos][kF32] = OfOne<::cos>;
  maps[kTan][kF32] = OfOne<::tan>;
  maps[kAsin][kF32] = OfOne<::asin>;
  maps[kAcos][kF32] = OfOne<::acos>;
  maps[kAtan][kF32] = OfOne<::atan>;
  maps[kSinh][kF32] = OfOne<::sinh>;
  maps[kCosh][kF32] = OfOne<::cosh>;
  maps[kTanh][kF32] = OfOne<::tanh>;
  maps[kAsinh][kF32] = OfOne<::asinh>;
  maps[kAcosh][kF32] = OfOne<::acosh>;
  maps[kAtanh][kF32] = OfOne<::atanh>;
  maps[kErf][kF32] = OfOne<::erf>;
  maps[kErfc][kF32] = OfOne<::erfc>;
  NativeFloats::ForEach([&]<DType Type> {
    if constexpr (Type != DType::kF64) {
      maps[kPow][Type] = OfTwo<Type, ::pow>;
      maps[kAtan2][Type] = OfTwo<Type, ::atan2>;
      maps[kHypot][Type] = OfTwo<Type, Length>;
    }
  });
}

}  // namespace truetile::interp::simd
