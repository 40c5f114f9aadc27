// Exact matmul of bf16 in fixed point. A vector has four times as many 16-bit integers as doubles,
// so only the leftovers of the panels are multiplied in f64. It is laid out for AVX2 and AVX-512.

#include <vector>

#include "interp/simd/dispatch.h"
#include "interp/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "interp/simd/matmul_fixed.cc"
#include <hwy/foreach_target.h>
// These are read once for each target, so they follow foreach_target.h.
#include "interp/simd/fixed_panel-inl.h"
#include "interp/simd/matmul-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
namespace {
#if HWY_TARGET != HWY_AVX2 && HWY_TARGET != HWY_AVX3
void Install(Kernels& /*kernels*/) {}
#else

constexpr int64_t kLines = FixedPanel::kLines;
constexpr int64_t kSegment = FixedPanel::kSegment;
constexpr int64_t kWidth = FixedPanel::kWidth;
constexpr int64_t kVectors = FixedPanel::kVectors;
constexpr int64_t kSide = 8;              // of the squares that are transposed
constexpr int64_t kBytesOfY = 256 << 10;  // converted at a time: a part of the second-level cache
using Step = FixedPanel::Step;
using HalfI32 = hn::Half<I32>;

template <class T>
struct alignas(kLineBytes) Square : std::array<std::array<T, kLines>, kLines> {};

// Transposes 8 steps of 8 rows.
HWY_INLINE void ReadSquare(const Rows x, int64_t top, int64_t first, Step* steps) {
  const hn::FixedTag<int32_t, kSide> d;
  using Eight = hn::Vec<decltype(d)>;
  VectorArray<Eight, kSide> mixed;
  for (int64_t i = 0; i < 4; ++i) {
    const auto upper = hn::LoadU(d, x.Row<int32_t>(top + i) + first);
    const auto lower = hn::LoadU(d, x.Row<int32_t>(top + i + 4) + first);
    mixed[i] = hn::ConcatLowerLower(d, lower, upper);
    mixed[i + 4] = hn::ConcatUpperUpper(d, lower, upper);
  }
  const auto store = [&](int64_t step, Eight even, Eight odd) HWY_ATTR {
    hn::Store(hn::InterleaveLower(d, even, odd), d, &steps[first + step][top]);
    hn::Store(hn::InterleaveUpper(d, even, odd), d, &steps[first + step + 1][top]);
  };
  for (int64_t i = 0; i < kSide; i += 4) {
    store(i, hn::InterleaveLower(d, mixed[i], mixed[i + 2]),
          hn::InterleaveLower(d, mixed[i + 1], mixed[i + 3]));
    store(i + 2, hn::InterleaveUpper(d, mixed[i], mixed[i + 2]),
          hn::InterleaveUpper(d, mixed[i + 1], mixed[i + 3]));
  }
}

// Rows often share a set of the cache, which has room for 8, so that many are read at a time, by
// whole lines.
HWY_NOINLINE void ReadRows(const Rows x, std::span<Step> steps) {
#pragma GCC unroll 1
  for (int64_t top = 0; top < kLines; top += kSide) {
    for (int64_t first = 0; first < std::ssize(steps); first += kLines) {
      for (int64_t row = top; row < top + kSide; ++row)
        __builtin_prefetch(x.Row<int32_t>(row) + first + (2 * kLines));
      ReadSquare(x, top, first, steps.data());
      ReadSquare(x, top, first + kSide, steps.data());
    }
  }
}

HWY_NOINLINE void ReadColumns(const Rows y, int64_t depth, std::span<FixedPanel> panels) {
  constexpr int64_t kRowsAhead = 12;
  const int64_t bytes = std::ssize(panels) * kLines * 2;
  for (int64_t k = 0, fetched = 0; k < depth; k += 2) {
    for (; fetched < std::min(k + kRowsAhead, depth); ++fetched) PrefetchRow(y, fetched, 0, bytes);
    const uint16_t* earlier = y.Row<uint16_t>(k);
    const uint16_t* later = y.Row<uint16_t>(k + 1);
    for (const FixedPanel& panel : panels) {
      Step& step = panel.floats()[k / 2];
      for (int64_t i = 0; i < kLines; i += kWidth, earlier += kWidth, later += kWidth) {
        hn::Store(hn::Or(LoadInteger(earlier), hn::ShiftLeft<16>(LoadInteger(later))), I32(),
                  &step[i]);
      }
    }
  }
}

// Multiplies the integers of some rows, for each segment. It fetches the same rows of `ahead`.
template <int64_t Top, int64_t Count>
HWY_NOINLINE void MultiplyIntegers(const Step* x, const Step* y, const Rows ahead,
                                   std::span<Square<int32_t> > segments) {
  const I32 d;
  int64_t fetched = 0;
  for (Square<int32_t>& segment : segments) {
    // As Highway's vectors, GCC would keep each sum under two types and run out of registers.
    using Lanes [[gnu::vector_size(4 * kWidth)]] = uint32_t;
    Lanes sums[Count][kVectors] = {};
    if (ahead.data != nullptr) {
#pragma GCC unroll 16
      for (int64_t row = Top; row < Top + Count; ++row)
        PrefetchRow(ahead, row, fetched, kSegment * 4);
      fetched += kSegment * 4;
    }
#pragma GCC unroll 1
    for (const Step* const end = x + kSegment; x < end; ++x, ++y) {
      VectorArray<hn::Vec<I32>, kVectors> columns;
      for (int v = 0; v < kVectors; ++v) columns[v] = hn::Load(d, &(*y)[v * kWidth]);
#pragma GCC unroll 16
      for (int64_t row = 0; row < Count; ++row) {
        const auto factor = hn::Set(d, (*x)[Top + row]);
#pragma GCC unroll 2
        for (int v = 0; v < kVectors; ++v)
          sums[row][v] += reinterpret_cast<Lanes>(AddProducts(factor, columns[v], hn::Zero(d)).raw);
      }
    }
#pragma GCC unroll 16
    for (int64_t row = 0; row < Count; ++row) {
      for (int v = 0; v < kVectors; ++v)
        *reinterpret_cast<Lanes*>(&segment[Top + row][v * kWidth]) = sums[row][v];
    }
  }
}

// Adds to the sums of each leftover's line its products with the other panel's elements, which are
// widened to T by appending 16 zero bits.
template <class T>
HWY_NOINLINE void AddLeftovers(const FixedPanel& panel, const Step* other, Square<double>& sums) {
  const hn::Repartition<uint16_t, HalfI32> halves;
  const auto widened = [](auto type, hn::Vec<decltype(halves)> evens) HWY_ATTR {
    const hn::Rebind<decltype(type), F64> d;
    return hn::PromoteTo(F64(), hn::BitCast(d, hn::ShiftLeft<16>(hn::BitCast(HalfI32(), evens))));
  };
  const auto* const own = reinterpret_cast<const uint16_t*>(panel.floats().data());
  for (const uint32_t place : panel.leftovers()) {
    const uint32_t line = FixedPanel::LineAt(place);
    const Doubles factor = widened(float(), hn::Set(halves, own[place]));
    const uint16_t* const elements = reinterpret_cast<const uint16_t*>(other) + place - (2 * line);
#pragma GCC unroll 4
    for (int64_t i = 0; i < kLines; i += kLanes<double>) {
      double* const sum = &sums[line][i];
      const Doubles element = widened(T(), hn::LoadU(halves, elements + (2 * i)));
      hn::Store(hn::MulAdd(factor, element, hn::Load(F64(), sum)), F64(), sum);
    }
  }
}

// Adds up the segments, and takes them out of y's units. Their high halves add without overflow,
// and the sum that wraps then gives that of the low ones.
HWY_INLINE void SumSegments(std::span<const Square<int32_t> > segments, const FixedPanel& y,
                            Square<double>& sums) {
  static_assert(kMaxDepth / (2 * kSegment) <= 1 << 15);
  const I32 d;
  const F64 df;
  for (int64_t row = 0; row < kLines; ++row) {
    VectorArray<hn::Vec<I32>, kVectors> wrapped;
    VectorArray<hn::Vec<I32>, kVectors> high;
    for (int v = 0; v < kVectors; ++v) wrapped[v] = high[v] = hn::Zero(d);
    for (const Square<int32_t>& segment : segments) {
      for (int v = 0; v < kVectors; ++v) {
        const auto part = hn::Load(d, &segment[row][v * kWidth]);
        wrapped[v] = hn::Add(wrapped[v], part);
        high[v] = hn::Add(high[v], hn::ShiftRight<16>(part));
      }
    }
    const auto store = [&](int64_t column, hn::Vec<HalfI32> highs, hn::Vec<HalfI32> lows) HWY_ATTR {
      const Doubles sum =
          hn::MulAdd(hn::PromoteTo(df, highs), hn::Set(df, 0x1p16), hn::PromoteTo(df, lows));
      hn::Store(hn::Mul(sum, hn::LoadU(df, &y.unit()[column])), df, &sums[row][column]);
    };
    for (int v = 0; v < kVectors; ++v) {
      const auto low = hn::Sub(wrapped[v], hn::ShiftLeft<16>(high[v]));
      store(v * kWidth, hn::LowerHalf(high[v]), hn::LowerHalf(low));
      store((v * kWidth) + kLanes<double>, hn::UpperHalf(HalfI32(), high[v]),
            hn::UpperHalf(HalfI32(), low));
    }
  }
}

// Adds `by_column`, which is 2^16 times too large, and takes the sums out of x's units.
HWY_INLINE void AddTransposed(const Square<double>& by_column, const FixedPanel& x,
                              Square<double>& sums) {
  const hn::FixedTag<double, 4> d;
  const hn::FixedTag<double, 2> half;
  using Four = hn::Vec<decltype(d)>;
  for (int64_t row = 0; row < kLines; row += 2) {
    for (int64_t column = 0; column < kLines; column += 4) {
      const auto two_columns = [&](int64_t first) HWY_ATTR {
        return hn::Combine(d, hn::Load(half, &by_column[first + 2][row]),
                           hn::Load(half, &by_column[first][row]));
      };
      const auto add = [&](int64_t at, Four part) HWY_ATTR {
        const Four sum = hn::MulAdd(part, hn::Set(d, 0x1p-16), hn::Load(d, &sums[at][column]));
        hn::Store(hn::Mul(sum, hn::Set(d, x.unit()[at])), d, &sums[at][column]);
      };
      const Four even = two_columns(column);
      const Four odd = two_columns(column + 1);
      add(row, hn::InterleaveLower(d, even, odd));
      add(row + 1, hn::InterleaveUpper(d, even, odd));
    }
  }
}

// x * y is the integers of both, x's integers by y's leftovers, and x's leftovers by all of y.
HWY_NOINLINE void MultiplyPanels(const MatmulArgs& args, const FixedPanel& x, int64_t top,
                                 const FixedPanel& y, int64_t left, const Rows& ahead) {
  const size_t count = x.floats().size() / kSegment;
  const Storage storage = args.pool.Allocate(static_cast<int64_t>(count * sizeof(Square<int32_t>)));
  const std::span segments(storage.data<Square<int32_t> >(), count);
  Square<double> by_column;  // an initialiser would be a string instruction, which is slow
  Square<double> sums;
  for (int64_t row = 0; row < kLines; ++row) {
    // The result is new memory for as long as a journal holds the last ones.
    PrefetchRow({args.out, args.out_stride}, top + row, left * 4, kLineBytes);
    for (int64_t i = 0; i < kLines; i += kLanes<double>)
      hn::Store(hn::Zero(F64()), F64(), &by_column[row][i]);
  }
  // As many rows at a time as leave their sums in registers.
  if constexpr (kVectors == 1) {
    MultiplyIntegers<0, kLines>(x.integers(), y.integers(), ahead, segments);
  } else {
    MultiplyIntegers<0, 6>(x.integers(), y.integers(), ahead, segments);
    MultiplyIntegers<6, 5>(x.integers(), y.integers(), ahead, segments);
    MultiplyIntegers<11, 5>(x.integers(), y.integers(), ahead, segments);
  }
  SumSegments(segments, y, sums);
  AddLeftovers<int32_t>(y, x.integers(), by_column);
  AddTransposed(by_column, x, sums);
  AddLeftovers<float>(x, y.floats().data(), sums);
  RoundBlock(args, {top, kLines, left, kLines}, sums, x.spreads(), y.spreads(),
             [&](int64_t row, int64_t column, int64_t k) {
               return double{x.At(FixedPanel::PlaceOf(row, k))} *
                      y.At(FixedPanel::PlaceOf(column, k));
             });
}

// Rows of x, or of a transposed y.
Rows LinesFrom(const Rows& lines, int64_t first) {
  return {lines.Row<std::byte>(first), lines.stride};
}

bool FixedPointMatmul(const MatmulArgs& args, bool is_y_transposed) {
  if (args.rows % kLines != 0 || args.columns % kLines != 0 || args.depth % (2 * kSegment) != 0)
    return false;
  const int64_t steps = args.depth / 2;
  const int64_t at_once = std::max<int64_t>(kBytesOfY / (2 * steps * int64_t{sizeof(Step)}), 1);
  FixedPanel x(steps, args.pool);
  std::vector<FixedPanel> panels;
  panels.reserve(at_once);
  while (std::ssize(panels) < std::min(at_once, args.columns / kLines))
    panels.emplace_back(steps, args.pool);
  for (int64_t left = 0; left < args.columns; left += at_once * kLines) {
    const auto ys = std::span(panels).first(std::min(at_once, (args.columns - left) / kLines));
    for (int64_t row = 0; row < kLines; ++row) PrefetchRow(args.x, row, 0, args.depth * 2);
    if (!is_y_transposed) ReadColumns({args.y.data + (left * 2), args.y.stride}, args.depth, ys);
    for (int64_t i = 0; i < std::ssize(ys); ++i) {
      if (is_y_transposed) ReadRows(LinesFrom(args.y, left + (i * kLines)), ys[i].floats());
      if (!ys[i].Split(args.pool)) return false;
    }
    for (int64_t top = 0; top < args.rows; top += kLines) {
      ReadRows(LinesFrom(args.x, top), x.floats());
      if (!x.Split(args.pool)) return false;
      Rows ahead = top + kLines < args.rows ? LinesFrom(args.x, top + kLines) : Rows();
      for (int64_t i = 0; i < std::ssize(ys); ++i)
        MultiplyPanels(args, x, top, ys[i], left + (i * kLines), std::exchange(ahead, {}));
      args.monitor.Advance(std::ssize(ys) * kLines * args.depth);
    }
  }
  return true;
}

void Install(Kernels& kernels) { kernels.fixed_point_matmul = FixedPointMatmul; }

#endif
}  // namespace
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace truetile::interp::simd {

HWY_EXPORT(Install);

void InstallFixedPointMatmul(int64_t target, Kernels& kernels) {
  ForTarget(HWY_DISPATCH_TABLE(Install), target)(kernels);
}

}  // namespace truetile::interp::simd
#endif
