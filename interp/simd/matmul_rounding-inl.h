// Rounds the f64 sums of a float matmul to f32. An element is settled by a proof that its sum is
// exact, or else by a bound on its error that leaves one f32; the few that remain are summed again.
#if defined(TRUETILE_MATMUL_ROUNDING_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_MATMUL_ROUNDING_INL_H_
#undef TRUETILE_MATMUL_ROUNDING_INL_H_
#else
#define TRUETILE_MATMUL_ROUNDING_INL_H_
#endif

#include <hwy/highway.h>

#include "interp/simd/exact-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR

// What the proof and the bound need to know of some rows of x or columns of y.
template <int64_t Count>
struct Spreads {
  // A row's times a column's bounds the sum of the magnitudes of their products.
  std::array<double, Count> size;
  // `size`, in a unit of which each element is a whole multiple.
  std::array<double, Count> units;

  // `finest` is the bits of the least nonzero magnitude, as an f32; `lowest_bit` is the lowest that
  // is set in any significand.
  HWY_INLINE void Set(int64_t line, float line_size, uint32_t finest, uint32_t lowest_bit) {
    const int field = std::max(static_cast<int>(finest >> 23), 1);
    const int unit_exponent = field - 150 + std::countr_zero(lowest_bit);
    size[line] = line_size;
    units[line] =
        line_size * std::bit_cast<double>(static_cast<uint64_t>(1023 - unit_exponent) << 52);
  }
};

// Sizes are added in f32 and may be 7% low, for which both constants leave a factor of two.
inline constexpr double kExactUnits = 0x1p52;
inline constexpr double kErrorOfAddition = 0x1p-52;

// The usual case of Settle, for sums that are exact. Adding the accumulator may round in f64, which
// can mislead only by giving a tie; so this declines such ties, and subnormals, whose ties differ.
HWY_INLINE bool RoundExact(Doubles products, hn::Mask<F64> is_usual, const float* accumulator,
                           float* out) {
  const F64 d;
  Doubles sum = products;
  if (accumulator != nullptr) {
    const Doubles addend = hn::PromoteTo(d, hn::LoadU(HalfF32(), accumulator));
    sum = hn::Add(products, addend);
    const auto is_normal = hn::Ge(hn::Abs(sum), hn::Set(d, std::numeric_limits<float>::min()));
    is_usual = hn::And(is_usual, hn::Or(IsExactSum(products, addend, sum),
                                        hn::AndNot(IsHalfwayInF32(sum), is_normal)));
  }
  hn::StoreU(hn::DemoteTo(HalfF32(), sum), HalfF32(), out);
  return hn::AllTrue(d, is_usual);
}

// Rounds `count` lanes of sums, which are within `bound` of the true ones unless they are `proven`.
// Gives a bit for each lane whose rounding is in doubt.
HWY_INLINE uint8_t Settle(Doubles products, hn::Mask<F64> proven, Doubles bound,
                          const float* accumulator, float* out, int64_t count) {
  const F64 d;
  const HalfF32 df;
  const hn::RebindToUnsigned<HalfF32> du;
  Padded<float, kLanes<double>> padded;
  const Doubles addend = accumulator != nullptr
                             ? hn::PromoteTo(d, hn::LoadU(df, padded.Of(accumulator, count)))
                             : hn::Zero(d);
  const Doubles sum = hn::Add(products, addend);

  const auto exact = hn::And(proven, IsExactSum(products, addend, sum));
  // f64 cannot overflow here, so an infinity or a NaN is the true result.
  const auto finite = hn::Lt(hn::Abs(sum), hn::Set(d, std::numeric_limits<double>::infinity()));
  const Doubles error = hn::IfThenElseZero(
      hn::AndNot(exact, finite), hn::MulAdd(hn::Abs(sum), hn::Set(d, 2 * kErrorOfAddition),
                                            hn::IfThenZeroElse(proven, bound)));

  const auto low = hn::DemoteTo(df, hn::Sub(sum, error));
  const auto high = hn::DemoteTo(df, hn::Add(sum, error));
  StoreUpTo(Canonical(low), df, out, count);
  // The error is NaN where a size overflowed f32 and met a zero.
  std::array<std::array<uint8_t, 8>, 2> settled{};
  hn::StoreMaskBits(du, hn::Eq(hn::BitCast(du, low), hn::BitCast(du, high)), settled[0].data());
  hn::StoreMaskBits(d, hn::Eq(error, error), settled[1].data());
  return ~(settled[0][0] & settled[1][0]) & ((1 << std::min(count, kLanes<double>)) - 1);
}

// A part of the result.
struct Block {
  int64_t top;
  int64_t rows;
  int64_t left;
  int64_t columns;
};

template <class Product>
HWY_NOINLINE float SumExactly(const MatmulArgs& args, int64_t row, int64_t column,
                              const Product& product, float accumulator) {
  const int64_t depth = args.depth;
  const int64_t padded = RoundUp(depth + 1, kLanes<double>);
  const Storage storage = args.pool.Allocate(padded * 8);
  double* const terms = storage.data<double>();
  for (int64_t k = 0; k < depth; ++k) terms[k] = product(row, column, k);
  std::fill(terms + depth, terms + padded, 0.0);
  terms[depth] = accumulator;
  args.monitor.Advance(depth);
  return ExactTotal(terms, padded);
}

// `sums` were added in f64, in any order and grouping, so fewer than `depth` additions can have
// rounded. `product(row, column, k)` is one of their terms.
template <class Sums, int64_t Height, int64_t Width, class Product>
HWY_INLINE void RoundBlock(const MatmulArgs& args, const Block& block, const Sums& sums,
                           const Spreads<Height>& rows, const Spreads<Width>& columns,
                           const Product& product) {
  const F64 d;
  const Rows before = args.accumulator;
  const int64_t out_stride = args.out_stride;
  std::byte* const results = args.out + (block.top * out_stride);
  for (int64_t lane = 0; lane < block.columns; lane += kLanes<double>) {
    const Doubles units = hn::LoadU(d, &columns.units[lane]);
    const int64_t at = block.left + lane;
    const int64_t count = block.columns - lane;
    for (int64_t row = 0; row < block.rows; ++row) {
      const float* const accumulator =
          before.data != nullptr ? before.Row<float>(block.top + row) + at : nullptr;
      float* const out = reinterpret_cast<float*>(results + (row * out_stride)) + at;
      const Doubles products = hn::LoadU(d, &sums[row][lane]);
      const auto proven =
          hn::Lt(hn::Mul(units, hn::Set(d, rows.units[row])), hn::Set(d, kExactUnits));
      if (count >= kLanes<double> && RoundExact(products, proven, accumulator, out)) continue;
      const Doubles bound =
          hn::Mul(hn::LoadU(d, &columns.size[lane]),
                  hn::Set(d, rows.size[row] * static_cast<double>(args.depth) * kErrorOfAddition));
      for (unsigned unsettled = Settle(products, proven, bound, accumulator, out, count);
           HWY_UNLIKELY(unsettled != 0); unsettled &= unsettled - 1) {
        const int i = std::countr_zero(unsettled);
        out[i] = SumExactly(args, row, lane + i, product,
                            accumulator != nullptr ? accumulator[i] : 0.0F);
      }
    }
  }
}

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
