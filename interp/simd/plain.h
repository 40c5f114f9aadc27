// The loops of the kernels that leave vectors to the compiler.
#pragma once

#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "interp/simd/kernels.h"

namespace truetile::interp::simd {

// A sum in f64 that knows whether it has rounded. It has, once it has met an infinity or a NaN.
class WatchedSum {
 public:
  void Add(double term) {
    const double before = std::exchange(total_, total_ + term);
    // Taking the larger term from a sum is exact.
    is_exact_ &= total_ - before == term && total_ - term == before;
  }
  double total() const { return total_; }
  bool is_exact() const { return is_exact_; }

 private:
  double total_ = 0;
  bool is_exact_ = true;
};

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

}  // namespace truetile::interp::simd
