// The f32 functions that have no vector approximation. They start from the C library's f64
// results, and make the rounding test of functions.cc.
#include <bit>
#include <cmath>
#include <numbers>

#include "interp/simd/plain.h"
#include "semantics/numbers/functions.h"

namespace truetile::interp::simd {
namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

uint32_t BitsOf(float x) { return std::bit_cast<uint32_t>(x); }

// The error of y is relative to `size`. A NaN leaves the answer to `exactly`.
template <class Exactly>
uint32_t RoundOr(double y, double size, Exactly exactly) {
  if (std::isinf(y) || size == 0) return BitsOf(static_cast<float>(y));
  const auto low = static_cast<float>(y - (size * kLibraryError));
  const bool is_decided =
      !std::isnan(low) && BitsOf(low) == BitsOf(static_cast<float>(y + (size * kLibraryError)));
  return is_decided ? BitsOf(low) : static_cast<uint32_t>(exactly());
}

uint32_t RoundFunction(Function function, float x, double y, double size) {
  if (std::isnan(y)) return BitsOf(kNaN);
  return RoundOr(y, size, [=] { return Evaluate(function, DType::kF32, BitsOf(x)); });
}

template <Function Which, double (*Approximate)(double)>
bool Rounded(const MapArgs& args) {
  MapPlainly<uint32_t, float>(
      args, [](float x) { return RoundFromLibrary(Which, x, Approximate(double{x})); });
  return true;
}

// Near its zeros among the negative numbers, some libraries lose every bit. The reflection formula
// does too, but by a known amount.
uint32_t LogGamma(float x) {
  int sign = 0;
  if (!(x < 0) || x == std::floor(x))
    return RoundFromLibrary(Function::kLgamma, x, lgamma_r(x, &sign));
  const double sine = std::abs(std::sin(std::numbers::pi * (x - std::round(double{x}))));
  const double a = std::log(std::numbers::pi / sine);
  const double b = lgamma_r(1.0 - x, &sign);
  return RoundFunction(Function::kLgamma, x, a - b, a + std::abs(b) + 1);
}

bool LogGammas(const MapArgs& args) {
  MapPlainly<uint32_t, float>(args, LogGamma);
  return true;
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

template <Bits (*Exactly)(DType, Bits, Bits), double (*Approximate)(double, double)>
bool RoundedOfTwo(const MapArgs& args) {
  MapPlainly<uint32_t, float, float>(args, [](float a, float b) {
    const double y = Approximate(double{a}, double{b});
    return RoundOr(y, std::abs(y), [&] { return Exactly(DType::kF32, BitsOf(a), BitsOf(b)); });
  });
  return true;
}

// The C library's rounds once.
template <class T>
bool MultiplyAndAdd(const MapArgs& args) {
  MapPlainly<T, T, T, T>(args, [](T a, T b, T c) {
    const T y = std::fma(a, b, c);
    return std::isnan(y) ? std::numeric_limits<T>::quiet_NaN() : y;
  });
  return true;
}

bool Floor(const MapArgs& args) {
  MapPlainly<float, float>(args, [](float x) { return std::isnan(x) ? kNaN : std::floor(x); });
  return true;
}

template <bool Greater>
bool ExtremeNumber(const MapArgs& args) {
  MapPlainly<float, float, float>(args, NumberExtreme<Greater>());
  return true;
}

}  // namespace

uint32_t RoundFromLibrary(Function function, float x, double y) {
  return RoundFunction(function, x, y, std::abs(y));
}

void InstallPlainFunctions(Kernels& kernels) {
  constexpr DType kF32 = DType::kF32;
  kernels.map[MapOp::kErf][kF32] = Rounded<Function::kErf, ::erf>;
  kernels.map[MapOp::kErfc][kF32] = Rounded<Function::kErfc, ::erfc>;
  kernels.map[MapOp::kLgamma][kF32] = LogGammas;
  kernels.map[MapOp::kI0][kF32] = Rounded<Function::kI0, Bessel>;
  kernels.map[MapOp::kPow][kF32] = RoundedOfTwo<Power, ::pow>;
  kernels.map[MapOp::kAtan2][kF32] = RoundedOfTwo<Atan2, ::atan2>;
  kernels.map[MapOp::kHypot][kF32] = RoundedOfTwo<Hypot, Length>;
  kernels.map[MapOp::kFma][kF32] = MultiplyAndAdd<float>;  // for a target without the instruction
  kernels.map[MapOp::kFma][DType::kF64] = MultiplyAndAdd<double>;
  kernels.map[MapOp::kFloor][kF32] = Floor;
  kernels.map[MapOp::kMaxNum][kF32] = ExtremeNumber<true>;
  kernels.map[MapOp::kMinNum][kF32] = ExtremeNumber<false>;
}

}  // namespace truetile::interp::simd
