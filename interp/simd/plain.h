// The loops of the kernels that leave vectors to the compiler.
#pragma once

#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "interp/simd/kernels.h"
#include "semantics/numbers/functions.h"

namespace truetile::interp::simd {

// The bits of a function's f32 result, given the C library's f64 result `y`.
uint32_t RoundFromLibrary(Function function, float x, double y);

// As the ops max and min.
template <bool Greater>
struct FloatExtreme {
  template <class T>
  T operator()(T a, T b) const {
    if (std::isunordered(a, b)) return std::numeric_limits<T>::quiet_NaN();
    return (a == b ? std::signbit(b) : a > b) == Greater ? a : b;
  }
};

// As max.num and min.num.
template <bool Greater>
struct NumberExtreme {
  template <class T>
  T operator()(T a, T b) const {
    return FloatExtreme<Greater>()(std::isnan(a) ? b : a, std::isnan(b) ? a : b);
  }
};

// Sets each element to `body(in...)`.
template <class Out, class... In, class Body>
void MapPlainly(const MapArgs& args, Body body) {
  [&]<size_t... I>(std::index_sequence<I...>) {
    const int64_t columns = args.columns;
    const std::array<int64_t, sizeof...(I)> moves{(args.in[I].repeats ? 0 : -1)...};
    for (int64_t row = 0; row < args.rows; ++row) {
      Out* __restrict const out = reinterpret_cast<Out*>(args.out) + (row * columns);
      const std::tuple<const In*...> in{args.in[I].template Row<In>(row)...};
      for (int64_t i = 0; i < columns; ++i)
        out[i] = static_cast<Out>(body(std::get<I>(in)[i & moves[I]]...));
    }
  }(std::index_sequence_for<In...>());
}

// Folds each row from its first element, and writes its total or every prefix.
template <class T, class Combine, bool KeepsPrefixes>
void FoldPlainly(const LineArgs& args) {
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
    args.monitor.Advance(args.columns);
  }
}

}  // namespace truetile::interp::simd
