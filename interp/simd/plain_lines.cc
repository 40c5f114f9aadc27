// Reductions and scans that take one element at a time.
#include <algorithm>
#include <functional>
#include <span>

#include "interp/simd/native.h"
#include "interp/simd/plain.h"
#include "semantics/tensor_ref.h"

namespace truetile::interp::simd {
namespace {

// Folds each row from its first element, and writes its total or every prefix.
template <class T, class Combine, bool KeepsPrefixes>
void Fold(const LineArgs& args) {
  T* out = reinterpret_cast<T*>(args.out);
  const int64_t columns = args.columns;
  for (int64_t row = 0; row < args.rows; ++row) {
    const T* const in = args.in.Row<T>(row);
    T total = in[0];
    if constexpr (std::is_floating_point_v<T>) total = Combine()(total, total);  // quiets a NaN
#pragma GCC unroll 8
    for (int64_t i = 1; i < columns; ++i) {
      if constexpr (KeepsPrefixes) *out++ = total;
      total = Combine()(total, in[i]);
    }
    *out++ = total;
    args.monitor.Advance(columns);
  }
}

// Each step is rounded.
template <DType Type, bool KeepsPrefixes>
void MultiplyFloats(const LineArgs& args) {
  using Float = NativeFloat<Type>;
  WithWord(ByteSize(Type), [&]<class Word>(Word /*unused*/) {
    Word* out = reinterpret_cast<Word*>(args.out);
    for (int64_t row = 0; row < args.rows; ++row) {
      double total = 1;
      for (const Word x : std::span(args.in.Row<Word>(row), args.columns)) {
        total = Float::Nearest(total * Float::Read(x));
        if constexpr (KeepsPrefixes) *out++ = static_cast<Word>(Float::Write(total));
      }
      if constexpr (!KeepsPrefixes) *out++ = static_cast<Word>(Float::Write(total));
      args.monitor.Advance(args.columns);
    }
  });
}

// The first NaN wins, and else the first that no other beats.
template <class T, class Beats>
void FindWinners(const LineArgs& args) {
  for (int64_t row = 0; row < args.rows; ++row) {
    const T* const in = args.in.Row<T>(row);
    int64_t winner = 0;
    for (int64_t i = 1; i < args.columns && !std::isnan(in[winner]); ++i) {
      if (std::isnan(in[i]) || Beats()(in[i], in[winner])) winner = i;
    }
    reinterpret_cast<int64_t*>(args.out)[row] = winner;
    args.monitor.Advance(args.columns);
  }
}

template <class T, class Combine>
void InstallFolds(Kernels& kernels, Combiner by, DType type) {
  kernels.reduce[by][type] = Fold<T, Combine, false>;
  kernels.scan[by][type] = Fold<T, Combine, true>;
}

template <class T>
void InstallWide(Kernels& kernels, DType type) {
  using enum Combiner;
  kernels.arg_reduce[Extreme::kMax][type] = FindWinners<T, std::greater<>>;
  kernels.arg_reduce[Extreme::kMin][type] = FindWinners<T, std::less<>>;
  if constexpr (std::is_floating_point_v<T>) {
    InstallFolds<T, FloatExtreme<true>>(kernels, kMax, type);
    InstallFolds<T, FloatExtreme<false>>(kernels, kMin, type);
  } else {
    InstallFolds<T, decltype([](T a, T b) { return std::max(a, b); })>(kernels, kMax, type);
    InstallFolds<T, decltype([](T a, T b) { return std::min(a, b); })>(kernels, kMin, type);
    InstallFolds<std::make_unsigned_t<T>, std::plus<>>(kernels, kSum, type);
    InstallFolds<std::make_unsigned_t<T>, std::multiplies<>>(kernels, kProduct, type);
  }
}

}  // namespace

void InstallPlainLines(Kernels& kernels) {
  using enum DType;
  InstallWide<int32_t>(kernels, kI32);
  InstallWide<uint32_t>(kernels, kU32);
  InstallWide<int64_t>(kernels, kI64);
  InstallWide<int64_t>(kernels, kIndex);
  InstallWide<uint64_t>(kernels, kU64);
  InstallWide<float>(kernels, kF32);
  InstallWide<double>(kernels, kF64);
  NativeFloats::ForEach([&]<DType Type> {
    kernels.reduce[Combiner::kProduct][Type] = MultiplyFloats<Type, false>;
    kernels.scan[Combiner::kProduct][Type] = MultiplyFloats<Type, true>;
  });
}

}  // namespace truetile::interp::simd
