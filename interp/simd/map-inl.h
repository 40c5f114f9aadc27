// The loop of the elementwise kernels.
#if defined(TRUETILE_MAP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_MAP_INL_H_
#undef TRUETILE_MAP_INL_H_
#else
#define TRUETILE_MAP_INL_H_
#endif

#include <hwy/highway.h>

#include <tuple>
#include <utility>

#include "interp/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR

// One operand's row, as a source of whole vectors. Its padding lies elsewhere, so that it can stay
// in registers.
template <class T>
class Source {
 public:
  template <int64_t Lanes>
  HWY_INLINE Source(const Rows& rows, int64_t row, int64_t columns, Padded<T, Lanes>& padded)
      // Padding with the first element cannot make a kernel decline. A row of one element is then
      // all padding, so nothing is copied.
      : data_(padded.Of(rows.Row<T>(row), rows.repeats || columns == 1 ? 0 : columns,
                        *rows.Row<T>(row))),
        moves_(rows.repeats ? 0 : -1) {}

  HWY_INLINE const T* At(int64_t column) const { return data_ + (column & moves_); }

 private:
  const T* data_;
  int64_t moves_;
};

// The last call may overlap the one before.
template <int64_t Lanes, class Body, class Out, class... In>
HWY_INLINE void MapRow(Body& body, int64_t last, Out* out, Source<In>... sources) {
  for (int64_t column = 0;; column = std::min(column + Lanes, last)) {
    body(out + column, sources.At(column)...);
    if (column == last) return;
  }
}

template <int64_t Lanes, class Out, class... In, class Body, size_t... I>
HWY_INLINE void MapRows(const MapArgs& args, Body& body, std::index_sequence<I...> /*operands*/) {
  const int64_t columns = args.columns;
  std::array<Out, Lanes> short_row;
  std::tuple<Padded<In, Lanes>...> padded;
  for (int64_t row = 0; row < args.rows; ++row) {
    Out* const out = reinterpret_cast<Out*>(args.out) + (row * columns);
    MapRow<Lanes>(body, std::max<int64_t>(columns - Lanes, 0),
                  columns < Lanes ? short_row.data() : out,
                  Source<In>(args.in[I], row, columns, std::get<I>(padded))...);
    if (columns < Lanes) CopyFirst(short_row, columns, out);
  }
}

// Calls `body(out, in...)`, which handles exactly `Lanes` elements, until the output is covered.
template <int64_t Lanes, class Out, class... In, class Body>
HWY_INLINE void Map(const MapArgs& args, Body body) {
  MapRows<Lanes, Out, In...>(args, body, std::index_sequence_for<In...>());
}

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
