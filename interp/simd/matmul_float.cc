// Exact matmul of bf16, f16 and f32, to f32. Products are exact in f64, and are summed there. An
// element is then settled by a proof that its f64 sum is exact, or else by a bound on its error
// that leaves one f32; the few that remain are summed again exactly.

#include "interp/simd/dispatch.h"
#include "interp/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "interp/simd/matmul_float.cc"
#include <hwy/foreach_target.h>
// These are read once for each target, so they follow foreach_target.h.
#include "interp/simd/matmul-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
namespace {
#if HWY_TARGET == HWY_SCALAR
void Install(Kernels& /*kernels*/) {}
#else

using Bits32 = hn::Vec<U32>;

// What the proof and the bound need to know of a row of x or a column of y.
struct Spread {
  double size;   // of a row: the sum of its magnitudes. Of a column: the largest
  double units;  // `size`, in a unit of which each element is a whole multiple
};

// The size of a sum of products is at most the product of two sizes. Sizes of rows are added in
// f32 and may be 7% low, for which both constants leave a factor of two.
constexpr double kExactUnits = 0x1p52;
constexpr double kErrorOfAddition = 0x1p-52;

// `finest` is the least nonzero magnitude, less one; `lowest_bit` is the lowest that is set in any
// significand.
HWY_INLINE Spread MakeSpread(float size, uint32_t finest, uint32_t lowest_bit) {
  const int field = std::max(static_cast<int>((finest + 1) >> 23), 1);
  const int unit_exponent = field - 150 + std::countr_zero(lowest_bit);
  return {size, size * std::bit_cast<double>(static_cast<uint64_t>(1023 - unit_exponent) << 52)};
}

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
        const Spread spread = MakeSpread(std::bit_cast<float>(stats.largest[i]), stats.finest[i],
                                         stats.lowest_bit[i]);
        stats.size[i] = spread.size;
        stats.units[i] = spread.units;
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
    rows_[row] = MakeSpread(hn::GetLane(hn::SumOfLanes(F32(), size)),
                            hn::GetLane(hn::MinOfLanes(d, finest)), hn::GetLane(lowest_bit));
  }

  HWY_INLINE void FinishBlock(int64_t top, int64_t rows, int64_t first, int64_t column,
                              int64_t columns, const RowsAhead& ahead) {
    const double* const panel = packed_.Panel(column);
    BlockSums<double> sums;
    MultiplyBlock(packed_, panel, rows, columns, ahead, sums);
    const Rows before = args_.accumulator;
    std::byte* const results = args_.out + (top * args_.out_stride);
    const int64_t out_stride = args_.out_stride;
    for (int64_t lane = 0; lane < columns; lane += kLanes<double>) {
      const Doubles sizes = hn::Load(F64(), &Stats(column).size[lane]);
      const Doubles units = hn::Load(F64(), &Stats(column).units[lane]);
      const int64_t at = first + column + lane;
      const bool is_whole = lane + kLanes<double> <= columns;
      for (int64_t row = 0; row < rows; ++row) {
        const float* const accumulator =
            before.data != nullptr ? before.Row<float>(top + row) + at : nullptr;
        float* const out = reinterpret_cast<float*>(results + (row * out_stride)) + at;
        if (is_whole &&
            RoundExact(&sums[row][lane], AreExact(rows_[row], units), accumulator, out)) {
          continue;
        }
        const uint8_t unsettled =
            Settle(&sums[row][lane], rows_[row], sizes, units, accumulator, out, columns - lane);
        if (HWY_UNLIKELY(unsettled != 0)) {
          SumExactly(packed_.XRow(row), panel + lane, accumulator, out, unsettled, columns - lane);
        }
      }
    }
  }

 private:
  // An f32 that was widened from a narrow format has low bits of zero, so those are measured.
  static constexpr uint32_t kLowestBitOfDType =
      1U << (Type == DType::kF32 ? 23 : 23 - Info(Type).fraction_bits);

  struct PanelStats {
    std::array<uint32_t, kWidth> largest;
    std::array<uint32_t, kWidth> finest;
    std::array<uint32_t, kWidth> lowest_bit;
    std::array<double, kWidth> size;
    std::array<double, kWidth> units;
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

  static HWY_INLINE hn::Mask<F64> AreExact(Spread row, Doubles units) {
    return hn::Lt(hn::Mul(units, hn::Set(F64(), row.units)), hn::Set(F64(), kExactUnits));
  }

  // The usual case of Settle, for sums that are exact. Adding the accumulator may round in f64,
  // which can mislead only by giving a tie; so this declines such ties, and subnormals, whose ties
  // differ.
  static HWY_INLINE bool RoundExact(const double* sums, hn::Mask<F64> is_usual,
                                    const float* accumulator, float* out) {
    const F64 d;
    const Doubles products = hn::LoadU(d, sums);
    Doubles sum = products;
    if (accumulator != nullptr) {
      const Doubles addend = hn::PromoteTo(d, hn::LoadU(HalfF32(), accumulator));
      sum = hn::Add(products, addend);
      // Taking the larger term from a sum is exact.
      const auto is_exact =
          hn::And(hn::Eq(hn::Sub(sum, addend), products), hn::Eq(hn::Sub(sum, products), addend));
      const auto is_normal = hn::Ge(hn::Abs(sum), hn::Set(d, std::numeric_limits<float>::min()));
      is_usual = hn::And(is_usual, hn::Or(is_exact, hn::AndNot(IsHalfwayInF32(sum), is_normal)));
    }
    hn::StoreU(hn::DemoteTo(HalfF32(), sum), HalfF32(), out);
    return hn::AllTrue(d, is_usual);
  }

  // Rounds one vector of sums. Gives a bit for each lane whose rounding is in doubt.
  HWY_INLINE uint8_t Settle(const double* sums, Spread row, Doubles sizes, Doubles units,
                            const float* accumulator, float* out, int64_t count) const {
    const F64 d;
    const HalfF32 df;
    const hn::RebindToUnsigned<HalfF32> du;
    Padded<float, kLanes<double> > padded;
    const Doubles products = hn::LoadU(d, sums);
    const Doubles addend = accumulator != nullptr
                               ? hn::PromoteTo(d, hn::LoadU(df, padded.Of(accumulator, count)))
                               : hn::Zero(d);
    const Doubles sum = hn::Add(products, addend);

    const auto proven = AreExact(row, units);
    const auto exact = hn::And(proven, hn::Eq(LostInSum(products, addend, sum), hn::Zero(d)));
    // f64 cannot overflow here, so an infinity or a NaN is the true result.
    const auto finite = hn::Lt(hn::Abs(sum), hn::Set(d, std::numeric_limits<double>::infinity()));
    const Doubles bound =
        hn::Set(d, row.size * static_cast<double>(args_.depth) * kErrorOfAddition);
    const Doubles error = hn::IfThenElseZero(
        hn::AndNot(exact, finite), hn::MulAdd(hn::Abs(sum), hn::Set(d, 2 * kErrorOfAddition),
                                              hn::IfThenZeroElse(proven, hn::Mul(sizes, bound))));

    const auto low = hn::DemoteTo(df, hn::Sub(sum, error));
    const auto high = hn::DemoteTo(df, hn::Add(sum, error));
    StoreUpTo(Canonical(low), df, out, count);
    // The error is NaN where a size overflowed f32 and met a zero.
    std::array<std::array<uint8_t, 8>, 2> settled{};
    hn::StoreMaskBits(du, hn::Eq(hn::BitCast(du, low), hn::BitCast(du, high)), settled[0].data());
    hn::StoreMaskBits(d, hn::Eq(error, error), settled[1].data());
    return ~(settled[0][0] & settled[1][0]) & ((1 << kLanes<double>)-1);
  }

  HWY_NOINLINE void SumExactly(const double* x, const double* y, const float* accumulator,
                               float* out, uint8_t lanes, int64_t count) const {
    const int64_t depth = args_.depth;
    const int64_t padded = RoundUp(depth + 1, kLanes<double>);
    const Storage storage = args_.pool.Allocate(padded * 8);
    double* const terms = storage.data<double>();
    for (int64_t lane = 0; lane < std::min(count, kLanes<double>); ++lane) {
      if (((lanes >> lane) & 1) == 0) continue;
      for (int64_t k = 0; k < depth; ++k) terms[k] = x[k] * y[(k * kWidth) + lane];
      std::fill(terms + depth, terms + padded, 0.0);
      if (accumulator != nullptr) terms[depth] = accumulator[lane];
      out[lane] = ExactTotal(terms, padded);
      args_.monitor.Advance(depth);
    }
  }

  const MatmulArgs& args_;
  Packed<double> packed_;
  Storage chunk_storage_;
  std::array<Spread, kBlockRows> rows_{};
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
