// Exact matmul of bf16, f16 and f32, to f32. Products are exact in f64, and are summed there.

#include "interp/simd/dispatch.h"
#include "interp/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "interp/simd/matmul_float.cc"
#include <hwy/foreach_target.h>
// These are read once for each target, so they follow foreach_target.h.
#include "interp/simd/matmul-inl.h"
#include "interp/simd/matmul_rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
namespace {
#if HWY_TARGET == HWY_SCALAR
void Install(Kernels& /*kernels*/) {}
#else

using Bits32 = hn::Vec<U32>;

// The size of a row is the sum of its magnitudes, and that of a column is the largest.
template <DType Type>
class FloatMethod {
 public:
  using Element = Word<Type>;
  static constexpr int64_t kWidth = kPanelWidth<double>;
  static constexpr int64_t kDepthOfStep = 1;
  static constexpr int kYRows = 4;

  HWY_INLINE explicit FloatMethod(const MatmulArgs& args)
      : args_(args),
        packed_(args, args.depth),
        chunk_storage_(args.pool.Allocate(packed_.chunk() / kWidth * int64_t{sizeof(PanelStats)})) {
  }

  const Packed<double>& packed() const { return packed_; }

  HWY_INLINE void BeginChunk(int64_t columns) {
    for (int64_t column = 0; column < columns; column += kWidth) {
      Stats(column).largest.fill(0);
      Stats(column).finest.fill(UINT32_MAX);
      Stats(column).lowest_bit.fill(kLowestBitOfDType);
    }
  }

  template <int Count>
  HWY_NOINLINE void PackYRows(int64_t k, int64_t first, int64_t columns) {
    const U32 d;
    Padded<Element, kWidth> padded;
    const Rows y = args_.y;
    const int64_t panel_stride = packed_.panel_stride();
    double* to = packed_.Panel(0) + (k * kWidth);
    PanelStats* stats = &Stats(0);
    const std::byte* from = reinterpret_cast<const std::byte*>(y.Row<Element>(k) + first);
    for (int64_t left = columns; left > 0;
         left -= kWidth, from += kWidth * sizeof(Element), to += panel_stride, ++stats) {
      Bits32 largest = hn::Load(d, stats->largest.data());
      Bits32 finest = hn::Load(d, stats->finest.data());
      Bits32 lowest_bit = hn::Load(d, stats->lowest_bit.data());
      const auto take = [&](int64_t count) HWY_ATTR {
#pragma GCC unroll 4
        for (int i = 0; i < Count; ++i) {
          const auto* const row = reinterpret_cast<const Element*>(from + (i * y.stride));
          const Bits32 magnitude = Convert(padded.Of(row, count), to + (i * kWidth));
          largest = hn::Max(largest, magnitude);
          finest = Finest(finest, magnitude);
          if constexpr (Type == DType::kF32) lowest_bit = LowestBit(lowest_bit, magnitude);
        }
      };
      HWY_LIKELY(left >= kWidth) ? take(kWidth) : take(left);
      hn::Store(largest, d, stats->largest.data());
      hn::Store(finest, d, stats->finest.data());
      if constexpr (Type == DType::kF32) hn::Store(lowest_bit, d, stats->lowest_bit.data());
    }
  }

  HWY_INLINE void EndChunk(int64_t columns) {
    for (int64_t column = 0; column < columns; column += kWidth) {
      PanelStats& stats = Stats(column);
      for (int64_t i = 0; i < kWidth; ++i) {
        stats.spreads.Set(i, std::bit_cast<float>(stats.largest[i]), stats.finest[i] + 1,
                          stats.lowest_bit[i]);
      }
    }
  }

  HWY_INLINE void PackXRow(int64_t row, const Element* from) {
    const U32 d;
    const int64_t depth = args_.depth;
    double* const to = packed_.XRow(row);
    Padded<Element, kWidth> padded;
    auto size = hn::Zero(F32());
    Bits32 finest = hn::Set(d, UINT32_MAX);
    Bits32 lowest_bit = hn::Set(d, kLowestBitOfDType);
    const auto take = [&](const Element* elements, double* converted) HWY_ATTR {
      const Bits32 magnitude = Convert(elements, converted);
      size = hn::Add(size, hn::BitCast(F32(), magnitude));
      finest = Finest(finest, magnitude);
      if constexpr (Type == DType::kF32) lowest_bit = LowestBit(lowest_bit, magnitude);
    };
    int64_t k = 0;
#pragma GCC unroll 4
    for (; k + kWidth <= depth; k += kWidth) take(from + k, to + k);
    if (k < depth) take(padded.Of(from + k, depth - k), to + k);
    if constexpr (Type == DType::kF32) lowest_bit = hn::MinOfLanes(d, lowest_bit);
    rows_.Set(row, hn::GetLane(hn::SumOfLanes(F32(), size)),
              hn::GetLane(hn::MinOfLanes(d, finest)) + 1, hn::GetLane(lowest_bit));
  }

  HWY_INLINE void FinishBlock(int64_t top, int64_t rows, int64_t first, int64_t column,
                              int64_t columns, const RowsAhead& ahead) {
    const double* const panel = packed_.Panel(column);
    BlockSums<double> sums;
    MultiplyBlock(packed_, panel, rows, columns, ahead, sums);
    RoundBlock(args_, {top, rows, first + column, columns}, sums, rows_, Stats(column).spreads,
               [&](int64_t row, int64_t lane, int64_t k) {
                 return packed_.XRow(row)[k] * panel[(k * kWidth) + lane];
               });
  }

 private:
  // An f32 that was widened from a narrow format has low bits of zero, so those are measured.
  static constexpr uint32_t kLowestBitOfDType =
      1U << (Type == DType::kF32 ? 23 : 23 - Info(Type).fraction_bits);

  struct PanelStats {
    std::array<uint32_t, kWidth> largest;
    std::array<uint32_t, kWidth> finest;  // less one
    std::array<uint32_t, kWidth> lowest_bit;
    Spreads<kWidth> spreads;
  };

  PanelStats& Stats(int64_t column) const {
    return chunk_storage_.data<PanelStats>()[column / kWidth];
  }

  // Converts one vector of f32 to two of f64, and gives the bits of its magnitudes.
  static HWY_INLINE Bits32 Convert(const Element* from, double* to) {
    const auto x = LoadFloat<Type>(from);
    hn::Store(hn::PromoteTo(F64(), hn::LowerHalf(HalfF32(), x)), F64(), to);
    hn::Store(hn::PromoteTo(F64(), hn::UpperHalf(HalfF32(), x)), F64(), to + kLanes<double>);
    return hn::BitCast(U32(), hn::Abs(x));
  }

  // Zero wraps to the top, and so is ignored.
  static HWY_INLINE Bits32 Finest(Bits32 finest, Bits32 magnitude) {
    return hn::Min(finest, hn::Sub(magnitude, hn::Set(U32(), 1)));
  }

  static HWY_INLINE Bits32 LowestBit(Bits32 lowest, Bits32 magnitude) {
    const Bits32 significand = hn::Or(magnitude, hn::Set(U32(), 1U << 23));
    return hn::Min(lowest, hn::And(significand, hn::Sub(hn::Zero(U32()), significand)));
  }

  const MatmulArgs& args_;
  Packed<double> packed_;
  Storage chunk_storage_;
  Spreads<kBlockRows> rows_{};
};

void Install(Kernels& kernels) {
  kernels.matmul[DType::kBF16] = Matmul<FloatMethod<DType::kBF16> >;
  kernels.matmul[DType::kF16] = Matmul<FloatMethod<DType::kF16> >;
  kernels.matmul[DType::kF32] = Matmul<FloatMethod<DType::kF32> >;
}

#endif
}  // namespace
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace truetile::interp::simd {

HWY_EXPORT(Install);

void InstallFloatMatmul(int64_t target, Kernels& kernels) {
  ForTarget(HWY_DISPATCH_TABLE(Install), target)(kernels);
}

}  // namespace truetile::interp::simd
#endif
