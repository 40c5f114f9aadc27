// Division, and what else few targets have vector instructions for: mostly ops on 64 bits.
#include <algorithm>
#include <cmath>
#include <functional>

#include "interp/simd/plain.h"

namespace truetile::interp::simd {
namespace {

template <class T, class Operator>
bool Binary(const MapArgs& args) {
  MapPlainly<T, T, T>(args, Operator());
  return true;
}

template <class T, MapOp Which>
bool Divide(const MapArgs& args) {
  constexpr bool kFloors = Which == MapOp::kDivFloor || Which == MapOp::kRemFloor;
  bool is_usual = true;
  MapPlainly<T, T, T>(args, [&](T a, T b) -> T {
    if (b <= 0) return is_usual = false;
    // A narrow division is several times quicker on older processors.
    T quotient = static_cast<uint64_t>(a | b) >> 32 == 0
                     ? static_cast<T>(static_cast<uint32_t>(a) / static_cast<uint32_t>(b))
                     : a / b;
    T rest = a - (quotient * b);
    if (kFloors && std::cmp_less(rest, 0)) {
      --quotient;
      rest += b;
    }
    return Which == MapOp::kDivFloor || Which == MapOp::kDivTrunc ? quotient : rest;
  });
  return is_usual;
}

template <class T, bool Left>
bool Shift(const MapArgs& args) {
  uint64_t amounts = 0;
  MapPlainly<T, T, uint64_t>(args, [&](T a, uint64_t b) {
    amounts |= b;
    return Left ? a << (b & 63) : a >> (b & 63);
  });
  return amounts < 64;
}

bool Select(const MapArgs& args) {
  MapPlainly<uint64_t, uint8_t, uint64_t, uint64_t>(
      args, [](uint8_t condition, uint64_t a, uint64_t b) { return condition != 0 ? a : b; });
  return true;
}

bool Not(const MapArgs& args) {
  MapPlainly<uint8_t, uint8_t>(args, std::logical_not());
  return true;
}

// From an integer, as the language converts: wrapping, or to the nearest float.
template <class From, class To>
bool Convert(const MapArgs& args) {
  if (args.overflow != Overflow::kNatural || args.rounding != Rounding::kNearestEven) return false;
  MapPlainly<To, From>(args, std::identity());
  return true;
}

bool BoolToWide(const MapArgs& args) {
  MapPlainly<uint64_t, uint8_t>(args, [](uint8_t x) { return x != 0; });
  return true;
}

template <class From>
bool Truncate(const MapArgs& args) {
  bool fits = args.rounding == Rounding::kTowardZero;
  MapPlainly<int64_t, From>(args, [&](From x) {
    fits = fits && std::abs(x) < 0x1p63;
    return fits ? x : 0;
  });
  return fits;
}

// It adds whole rows of y, which the compiler vectorises.
template <class T>
void WrappingMatmul(const MatmulArgs& args) {
  const int64_t columns = args.columns;
  for (int64_t row = 0; row < args.rows; ++row) {
    T* __restrict const out = reinterpret_cast<T*>(args.out + (row * args.out_stride));
    if (args.accumulator.data != nullptr) {
      std::copy_n(args.accumulator.Row<T>(row), columns, out);
    } else {
      std::fill_n(out, columns, 0);
    }
    for (int64_t k = 0; k < args.depth; ++k) {
      const T factor = args.x.Row<T>(row)[k];
      const T* const y = args.y.Row<T>(k);
      for (int64_t i = 0; i < columns; ++i) out[i] += factor * y[i];
      args.monitor.Advance(columns);
    }
  }
}

template <class T>
void InstallInteger(Kernels& kernels, DType type) {
  using enum MapOp;
  kernels.map[kDivFloor][type] = Divide<T, kDivFloor>;
  kernels.map[kDivTrunc][type] = Divide<T, kDivTrunc>;
  kernels.map[kRemFloor][type] = Divide<T, kRemFloor>;
  kernels.map[kRemTrunc][type] = Divide<T, kRemTrunc>;
  kernels.matmul[type] = WrappingMatmul<std::make_unsigned_t<T>>;
  kernels.cast[type][DType::kF64] = Convert<T, double>;
}

template <class T>
void InstallWide(Kernels& kernels, DType type) {
  using enum MapOp;
  using enum DType;
  InstallInteger<T>(kernels, type);
  kernels.map[kMul][type] = Binary<uint64_t, std::multiplies<>>;
  kernels.map[kShl][type] = Shift<uint64_t, true>;
  kernels.map[kShr][type] = Shift<T, false>;
  kernels.map[kSelect][type] = Select;
  kernels.cast[type][kF32] = Convert<T, float>;
  for (const DType to : {kI8, kU8}) kernels.cast[type][to] = Convert<uint64_t, uint8_t>;
  for (const DType to : {kI16, kU16}) kernels.cast[type][to] = Convert<uint64_t, uint16_t>;
  for (const DType to : {kI32, kU32}) kernels.cast[type][to] = Convert<uint64_t, uint32_t>;
  for (const DType to : {kIndex, kI64, kU64}) kernels.cast[type][to] = Convert<uint64_t, uint64_t>;
  kernels.cast[kBool][type] = BoolToWide;
  kernels.cast[kI32][type] = Convert<int32_t, uint64_t>;
  kernels.cast[kU32][type] = Convert<uint32_t, uint64_t>;
}

}  // namespace

void InstallPlainIntegers(Kernels& kernels) {
  using enum DType;
  InstallInteger<int32_t>(kernels, kI32);
  InstallInteger<uint32_t>(kernels, kU32);
  InstallWide<uint64_t>(kernels, kU64);
  for (const DType type : {kIndex, kI64}) {
    InstallWide<int64_t>(kernels, type);
    kernels.cast[kF32][type] = Truncate<float>;
    kernels.cast[kF64][type] = Truncate<double>;
  }
  kernels.map[MapOp::kSelect][kF64] = Select;
  kernels.map[MapOp::kNot][kBool] = Not;
}

}  // namespace truetile::interp::simd
