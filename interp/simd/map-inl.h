// The loop of the elementwise kernels.
#if defined(TRUETILE_MAP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_MAP_INL_H_
#undef TRUETILE_MAP_INL_H_
#else
#define TRUETILE_MAP_INL_H_
#endif

#include <hwy/highway.h>

#include <bit>
#include <cmath>
#include <tuple>
#include <utility>

#include "interp/simd/elements.h"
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

template <class T>
HWY_NOINLINE void RedoNaNs(MapOp op, const T* a, const T* b, T* out, int64_t count) {
  using Unsigned = hwy::MakeUnsigned<T>;
  constexpr DType kType = sizeof(T) == 4 ? DType::kF32 : DType::kF64;
  const auto operands = [=](int64_t i) {
    return std::pair(std::bit_cast<Unsigned>(a[i]), std::bit_cast<Unsigned>(b[i]));
  };
  for (int64_t i = 0; i < count; ++i) {
    if (!std::isnan(out[i])) continue;
    const auto [x, y] = operands(i);
    // Padding repeats the first element.
    out[i] = i > 0 && operands(i) == operands(0)
                 ? out[0]
                 : std::bit_cast<T>(static_cast<Unsigned>(MapElement(op, kType, x, y)));
  }
}

// A kernel for an op on floats. `attempt(a, b)` gives NaN in each lane that it leaves to
// MapElement. An op with one operand has it twice.
template <MapOp Which, class D, class Attempt>
HWY_INLINE bool MapMostLanes(const MapArgs& args, D d, Attempt attempt) {
  using T = hn::TFromD<D>;
  constexpr int64_t kStep = hn::MaxLanes(D());
  const auto map = [&](T* out, const T* a, const T* b) HWY_ATTR {
    const auto y = attempt(hn::LoadU(d, a), hn::LoadU(d, b));
    hn::StoreU(y, d, out);
    if (HWY_UNLIKELY(!hn::AllTrue(d, hn::Eq(y, y)))) RedoNaNs(Which, a, b, out, kStep);
  };
  if constexpr (IsFunctionOfOne(Which)) {
    Map<kStep, T, T>(args, [&](T* out, const T* in) HWY_ATTR { map(out, in, in); });
  } else {
    Map<kStep, T, T, T>(args, map);
  }
  return true;
}

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
