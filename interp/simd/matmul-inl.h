// What the matmul kernels share. Both operands are converted to a type T in which their products
// are exact: y into panels two vectors wide, and x a block of rows at a time. T is double, or
// int32_t for a pair of 16-bit factors that are neighbours along the depth.
#if defined(TRUETILE_MATMUL_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_MATMUL_INL_H_
#undef TRUETILE_MATMUL_INL_H_
#else
#define TRUETILE_MATMUL_INL_H_
#endif

#include <hwy/highway.h>

#include "interp/simd/exact-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR

// As many rows as leave the sums of one block in registers.
inline constexpr int64_t kBlockRows = (HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3) ? 6 : 8;
// For the last rows. Fewer would wait for their own sums.
inline constexpr int64_t kShortBlockRows = 4;

inline constexpr int64_t kLineBytes = 64;

template <class T>
inline constexpr int64_t kPanelWidth = 2 * kLanes<T>;

template <class T>
using BlockSums = std::array<std::array<T, kPanelWidth<T>>, kBlockRows>;

// The converted operands. Strides are padded so that rows and panels fall in different cache sets.
template <class T>
class Packed {
 public:
  HWY_INLINE Packed(const MatmulArgs& args, int64_t depth)
      : depth_(depth),
        x_stride_(RoundUp(depth, kPanelWidth<T>) + kLinePadding),
        panel_stride_((depth * kPanelWidth<T>)+kLinePadding),
        panels_(std::clamp<int64_t>(kPanelBudget / panel_stride_, 1,
                                    RoundUp(args.columns, kPanelWidth<T>) / kPanelWidth<T>)),
        x_(args.pool.Allocate(kBlockRows * x_stride_ * kSize)),
        y_(args.pool.Allocate(panels_ * panel_stride_ * kSize)) {}

  int64_t depth() const { return depth_; }
  int64_t x_stride() const { return x_stride_; }
  int64_t panel_stride() const { return panel_stride_; }
  // How many columns of y are converted at a time.
  int64_t chunk() const { return panels_ * kPanelWidth<T>; }
  T* XRow(int64_t row) const { return x_.data<T>() + (row * x_stride_); }
  // The panel that starts at this column of the chunk.
  T* Panel(int64_t column) const {
    return y_.data<T>() + (column / kPanelWidth<T> * panel_stride_);
  }

  void ZeroXRowsFrom(int64_t row) const {
    const int64_t end = row > kShortBlockRows ? kBlockRows : kShortBlockRows;
    std::memset(XRow(row), 0, (end - row) * x_stride_ * kSize);
  }

 private:
  static constexpr int64_t kSize = sizeof(T);
  static constexpr int64_t kLinePadding = kLineBytes / kSize;
  static constexpr int64_t kPanelBudget = (272 << 10) / kSize;  // a part of the second-level cache

  int64_t depth_;
  int64_t x_stride_;
  int64_t panel_stride_;
  int64_t panels_;
  Storage x_;
  Storage y_;
};

// A tile's rows are far apart in its tensor, where the processor's prefetcher does not follow.
HWY_INLINE void PrefetchRow(const Rows& rows, int64_t row, int64_t begin, int64_t bytes) {
  const char* const start = rows.Row<char>(row) + begin;
  for (int64_t i = 0; i < std::min<int64_t>(bytes, 1024); i += kLineBytes)
    __builtin_prefetch(start + i, 0, 2);
}

// Rows of x that a multiplication fetches for the next block, a line of each as it passes that
// depth. Fetched in a burst, they would stall it.
struct RowsAhead {
  Rows rows;
  int64_t count;
  int64_t steps_per_line;
};

// Since products are exact, a fused multiply-add and a separate one agree.
HWY_INLINE Doubles AddProducts(Doubles a, Doubles b, Doubles sum) { return hn::MulAdd(a, b, sum); }

HWY_INLINE hn::Vec<I32> AddProducts(hn::Vec<I32> a, hn::Vec<I32> b, hn::Vec<I32> sum) {
  const hn::Repartition<int16_t, I32> halves;
  auto rest = hn::Zero(I32());
  const auto some = hn::ReorderWidenMulAccumulate(I32(), hn::BitCast(halves, a),
                                                  hn::BitCast(halves, b), hn::Zero(I32()), rest);
  return hn::Add(sum, hn::RearrangeToOddPlusEven(some, rest));
}

template <int64_t Rows, int Vectors, class T>
HWY_NOINLINE void MultiplyVectors(const T* HWY_RESTRICT x, int64_t x_stride,
                                  const T* HWY_RESTRICT panel, int64_t depth,
                                  const RowsAhead& ahead, BlockSums<T>& out) {
  const hn::ScalableTag<T> d;
  VectorArray<VectorArray<hn::Vec<decltype(d)>, Vectors>, Rows> sums;
#pragma GCC unroll 8
  for (auto& row : sums) {
#pragma GCC unroll 2
    for (auto& sum : row) sum = hn::Zero(d);
  }
  const int64_t steps = ahead.count > 0 ? ahead.steps_per_line : depth;
  // The last round only fetches: a row that starts within a line ends in one more.
  for (int64_t first = 0, line = 0; first < depth + steps; first += steps, line += kLineBytes) {
    for (int64_t row = 0; row < ahead.count; ++row)
      __builtin_prefetch(ahead.rows.Row<char>(row) + line);
#pragma GCC unroll 2
    for (int64_t k = first, end = std::min(first + steps, depth); k < end; ++k) {
#pragma GCC unroll 8
      for (int64_t row = 0; row < Rows; ++row) {
        const auto factor = hn::Set(d, x[(row * x_stride) + k]);
#pragma GCC unroll 2
        for (int v = 0; v < Vectors; ++v) {
          const auto y = hn::Load(d, panel + (k * kPanelWidth<T>)+(v * kLanes<T>));
          sums[row][v] = AddProducts(factor, y, sums[row][v]);
        }
      }
    }
  }
#pragma GCC unroll 8
  for (int64_t row = 0; row < Rows; ++row) {
#pragma GCC unroll 2
    for (int v = 0; v < Vectors; ++v) hn::StoreU(sums[row][v], d, &out[row][v * kLanes<T>]);
  }
}

template <int64_t Rows, class T>
HWY_INLINE auto MultiplierOf(int64_t columns) {
  return columns > kLanes<T> ? MultiplyVectors<Rows, 2, T> : MultiplyVectors<Rows, 1, T>;
}

// Multiplies the first `rows` of the block of x by the first `columns` of a panel.
template <class T>
HWY_INLINE void MultiplyBlock(const Packed<T>& packed, const T* panel, int64_t rows,
                              int64_t columns, const RowsAhead& ahead, BlockSums<T>& sums) {
  const auto multiply = rows > kShortBlockRows ? MultiplierOf<kBlockRows, T>(columns)
                                               : MultiplierOf<kShortBlockRows, T>(columns);
  multiply(packed.XRow(0), packed.x_stride(), panel, packed.depth(), ahead, sums);
}

// The loops of a matmul. `Method` converts the operands and finishes each block of the result.
template <class Method>
void Matmul(const MatmulArgs& args) {
  constexpr int64_t kRowsAhead = 8;
  constexpr int64_t kSize = sizeof(typename Method::Element);
  constexpr int64_t kStepsPerLine = kLineBytes / kSize / Method::kDepthOfStep;
  Method method(args);
  const auto& packed = method.packed();
  for (int64_t first = 0; first < args.columns; first += packed.chunk()) {
    const int64_t columns = std::min(packed.chunk(), args.columns - first);
    method.BeginChunk(columns);
    for (int64_t row = 0; row < std::min(kBlockRows, args.rows); ++row)
      PrefetchRow(args.x, row, 0, args.depth * kSize);
    for (int64_t k = 0, fetched = 0; k < args.depth;) {
      for (; fetched < std::min(k + Method::kYRows + kRowsAhead, args.depth); ++fetched)
        PrefetchRow(args.y, fetched, first * kSize, columns * kSize);
      if (k + Method::kYRows <= args.depth) {
        method.template PackYRows<Method::kYRows>(k, first, columns);
        k += Method::kYRows;
      } else {
        method.template PackYRows<1>(k++, first, columns);
      }
    }
    method.EndChunk(columns);
    const int64_t rows_for_panel = columns > Method::kWidth ? kBlockRows / 2 : kBlockRows;
    for (int64_t top = 0; top < args.rows; top += kBlockRows) {
      const int64_t rows = std::min(kBlockRows, args.rows - top);
      for (int64_t row = top; row < top + rows; ++row) {
        method.PackXRow(row - top, args.x.Row<typename Method::Element>(row));
      }
      if (rows < kBlockRows) packed.ZeroXRowsFrom(rows);
      const int64_t end_of_next = std::min(top + (2 * kBlockRows), args.rows);
      for (int64_t column = 0, next = top + rows; column < columns; column += Method::kWidth) {
        const int64_t count = std::min(rows_for_panel, end_of_next - next);
        const RowsAhead ahead{
            {args.x.Row<std::byte>(count > 0 ? next : 0), args.x.stride}, count, kStepsPerLine};
        method.FinishBlock(top, rows, first, column, std::min(Method::kWidth, columns - column),
                           ahead);
        next += count;
      }
      args.monitor.Advance(columns * args.depth);
    }
  }
}

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
