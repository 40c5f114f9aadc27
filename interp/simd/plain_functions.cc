// The ops on floats that have no vector kernel.
#include <cmath>

#include "interp/simd/elements.h"
#include "interp/simd/plain.h"

namespace truetile::interp::simd {
namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

bool LogGammas(const MapArgs& args) {
  MapPlainly<uint32_t, uint32_t>(
      args, [](uint32_t x) { return MapElement(MapOp::kLgamma, DType::kF32, x); });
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

void InstallPlainFunctions(Kernels& kernels) {
  constexpr DType kF32 = DType::kF32;
  kernels.map[MapOp::kLgamma][kF32] = LogGammas;
  kernels.map[MapOp::kFma][kF32] = MultiplyAndAdd<float>;  // for a target without the instruction
  kernels.map[MapOp::kFma][DType::kF64] = MultiplyAndAdd<double>;
  kernels.map[MapOp::kFloor][kF32] = Floor;
  kernels.map[MapOp::kMaxNum][kF32] = ExtremeNumber<true>;
  kernels.map[MapOp::kMinNum][kF32] = ExtremeNumber<false>;
}

}  // namespace truetile::interp::simd
