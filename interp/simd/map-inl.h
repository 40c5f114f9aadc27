// The loop of the elementwise kernels.
#if defined(TRUETILE_MAP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_MAP_INL_H_
#undef TRUETILE_MAP_INL_H_
#else
#define TRUETILE_MAP_INL_H_
#endif

#include <hwy/highway.h>

#include "interp/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR

// One operand's row, as a source of whole vectors.
template <class T, int64_t Lanes>
class Source {
 public:
  HWY_INLINE void Open(const Rows& rows, int64_t row, int64_t columns) {
    const T* const first = rows.Row<T>(row);
    // Padding with a real element cannot make a kernel decline.
    data_ = padded_.Of(first, rows.repeats ? 0 : columns, *first);
    moves_ = rows.repeats ? 0 : -1;
  }
  HWY_INLINE const T* At(int64_t column) const { return data_ + (column & moves_); }

 private:
  const T* data_ = nullptr;
  int64_t moves_ = 0;
  Padded<T, Lanes> padded_;
};

// Calls `body(out, in...)`, which handles exactly `Lanes` elements, until the output is covered.
// The last call in a row may overlap the one before.
template <int64_t Lanes, class Out, class... In, class Body>
HWY_INLINE void Map(const MapArgs& args, Body body) {
  const int64_t columns = args.columns;
  const int64_t last = std::max<int64_t>(columns - Lanes, 0);
  std::array<Out, Lanes> short_row;
  const auto run = [&](auto... sources) HWY_ATTR {
    for (int64_t row = 0; row < args.rows; ++row) {
      size_t operand = 0;
      (sources.Open(args.in[operand++], row, columns), ...);
      Out* const out = reinterpret_cast<Out*>(args.out) + (row * columns);
      Out* const target = columns < Lanes ? short_row.data() : out;
      for (int64_t column = 0;; column = std::min(column + Lanes, last)) {
        body(target + column, sources.At(column)...);
        if (column == last) break;
      }
      if (columns < Lanes) std::memcpy(out, target, columns * sizeof(Out));
    }
  };
  run(Source<In, Lanes>()...);
}

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
