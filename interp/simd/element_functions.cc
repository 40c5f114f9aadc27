// Functions of single elements. They round the C library's f64 result, if its error cannot matter.
#include <cmath>
#include <numbers>

#include "interp/simd/elements.h"
#include "interp/simd/native.h"

namespace truetile::interp::simd {
namespace {

using enum MapOp;

using Float = NativeFloat<DType::kF32>;

// Thousands of times the few ULP by which C libraries document their functions to be off.
constexpr double kError = 0x1p-40;

template <DType Type = DType::kF32>
Answer Between(double one_end, double other_end) {
  const Bits bits = NativeFloat<Type>::Write(one_end);
  return {bits, bits != NativeFloat<Type>::Write(other_end)};
}

template <DType Type = DType::kF32>
Answer Rounded(double y) {
  return Between<Type>(y * (1 - kError), y * (1 + kError));
}

template <double (*Approximate)(double)>
Answer OfOne(Bits a, Bits /*b*/, const MapArgs& /*args*/) {
  return Rounded(Approximate(Float::Read(a)));
}

template <DType Type, double (*Approximate)(double, double)>
Answer OfTwo(Bits a, Bits b, const MapArgs& /*args*/) {
  const double y = Approximate(NativeFloat<Type>::Read(a), NativeFloat<Type>::Read(b));
  return std::isnan(y) ? kDeclined : Rounded<Type>(y);
}

// The difference of two close numbers has few bits, so 1 + x is often a tie that x^2 decides.
Answer Exp(Bits a, Bits /*b*/, const MapArgs& /*args*/) {
  const double x = Float::Read(a);
  const Answer usual = Rounded(std::exp(x));
  if (!usual.needs_reference || !(std::abs(x) < 1)) return usual;
  const double excess = std::expm1(x);
  const double error = (std::abs(excess) * kError) + 0x1p-50;
  return Between(1 + excess - error, 1 + excess + error);
}

// Near its zeros among the negative numbers, some libraries lose every bit. The reflection formula
// does too, but by a known amount.
Answer LogGamma(Bits bits, Bits /*b*/, const MapArgs& /*args*/) {
  const double x = Float::Read(bits);
  int sign = 0;
  if (!(x < 0) || x == std::floor(x)) return Rounded(lgamma_r(x, &sign));
  const double sine = std::abs(std::sin(std::numbers::pi * (x - std::round(x))));
  const double a = std::log(std::numbers::pi / sine);
  const double b = lgamma_r(1 - x, &sign);
  const double error = (a + std::abs(b) + 1) * kError;
  return Between(a - b - error, a - b + error);
}

// Under 120 positive terms, each of which adds three roundings.
double Bessel(double x) {
  constexpr double kOverflows = 92;
  if (!(std::abs(x) < kOverflows)) return x * std::copysign(INFINITY, x);
  double sum = 1;
  double term = 1;
  for (int k = 1; term > sum * 0x1p-56; ++k) {
    term *= x * x / (4 * k * k);
    sum += term;
  }
  return sum;
}

double Rsqrt(double x) { return 1 / std::sqrt(x); }
double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
// The squares of two f32 are exact in f64, so it needs none of the C library's care.
double Length(double a, double b) { return std::sqrt((a * a) + (b * b)); }

}  // namespace

// The narrower floats have tables for the functions of one operand.
void InstallElementFunctions(ElementMaps& maps) {
  constexpr DType kF32 = DType::kF32;
  maps[kRsqrt][kF32] = OfOne<Rsqrt>;
  maps[kSigmoid][kF32] = OfOne<Sigmoid>;
  maps[kExp][kF32] = Exp;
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
  maps[kLgamma][kF32] = LogGamma;
  maps[kI0][kF32] = OfOne<Bessel>;
  NativeFloats::ForEach([&]<DType Type> {
    if constexpr (Type != DType::kF64) {
      maps[kPow][Type] = OfTwo<Type, ::pow>;
      maps[kAtan2][Type] = OfTwo<Type, ::atan2>;
      maps[kHypot][Type] = OfTwo<Type, Length>;
    }
  });
}

}  // namespace truetile::interp::simd
