// Sums, prefix sums and matmul in f64. What each addition loses is summed beside it, and the few
// results that this leaves in doubt are summed again exactly.
#include "interp/simd/dispatch.h"
#include "interp/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "interp/simd/double_sums.cc"
#include <hwy/foreach_target.h>
// These are read once for each target, so they follow foreach_target.h.
#include "interp/simd/pairs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
namespace {
#if HWY_TARGET == HWY_SCALAR
void Install(Kernels& /*kernels*/) {}
#else

using pairs::All;

// One sum in each lane. The true one is within about `doubt_` of `high_ + low_`.
class CompensatedSums {
 public:
  HWY_INLINE CompensatedSums() : high_(All(0)), low_(All(0)), doubt_(All(0)) {}

  HWY_INLINE void Add(Doubles term) {
    const auto [sum, lost] = pairs::ExactlyAdded(high_, term);
    high_ = sum;
    AddToLow(lost);
  }

  HWY_INLINE void AddProduct(Doubles a, Doubles b) {
    const auto [product, lost] = pairs::ExactlyMultiplied(a, b);
    Add(product);
    AddToLow(lost);
    const auto has_zero = hn::Or(hn::Eq(a, All(0)), hn::Eq(b, All(0)));
    const auto may_underflow = hn::AndNot(has_zero, hn::Lt(hn::Abs(product), All(pairs::kLeast)));
    doubt_ = hn::Add(doubt_, hn::IfThenElseZero(may_underflow, All(pairs::kLeast)));
  }

  // Has the sum of all of these lanes in each of its own.
  HWY_INLINE CompensatedSums OfAllLanes() const {
    std::array<double, kLanes<double> > highs;
    std::array<double, kLanes<double> > lows;
    hn::StoreU(high_, F64(), highs.data());
    hn::StoreU(low_, F64(), lows.data());
    CompensatedSums all;
    all.doubt_ = All(Total(doubt_));
    for (const double high : highs) all.Add(All(high));
    for (const double low : lows) all.AddToLow(All(low));
    return all;
  }

  // NaN where the rounding is in doubt, as it is once anything has been infinite.
  HWY_INLINE Doubles Rounded() const {
    // It also covers the roundings of the doubt, and of its own addition to the low part.
    const Doubles error = hn::IfThenZeroElse(
        hn::Eq(doubt_, All(0)), hn::MulAdd(hn::Abs(low_), All(0x1p-52), hn::Add(doubt_, doubt_)));
    return pairs::RoundedWithin({high_, low_}, error);
  }

 private:
  HWY_INLINE void AddToLow(Doubles term) {
    const auto [sum, lost] = pairs::ExactlyAdded(low_, term);
    low_ = sum;
    doubt_ = hn::Add(doubt_, hn::Abs(lost));
  }

  Doubles high_;
  Doubles low_;
  Doubles doubt_;
};

Exact Exactly(double x) { return Decode(DType::kF64, std::bit_cast<Bits>(x)); }
double Nearest(const ExactSum& sum) {
  return std::bit_cast<double>(Round(sum.Total(), DType::kF64));
}

// The sum of the products of the pairs that `factors(i)` gives.
template <class Factors>
HWY_NOINLINE double SumExactly(int64_t count, Factors factors) {
  // Beside a term that is not finite, the finite ones count for nothing.
  double special = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto [a, b] = factors(i);
    if (!std::isfinite(a) || !std::isfinite(b)) special += a * b;
  }
  if (special != 0) return std::isnan(special) ? std::numeric_limits<double>::quiet_NaN() : special;
  ExactSum sum;
  for (int64_t i = 0; i < count; ++i) {
    const auto [a, b] = factors(i);
    sum.AddProduct(Exactly(a), Exactly(b));
  }
  return Nearest(sum);
}

void Sums(const LineArgs& args) {
  for (int64_t row = 0; row < args.rows; ++row) {
    const double* const in = args.in.Row<double>(row);
    CompensatedSums sums;
    int64_t next = 0;
    if (args.columns >= 2 * kLanes<double>) {
      for (; next + kLanes<double> <= args.columns; next += kLanes<double>)
        sums.Add(hn::LoadU(F64(), in + next));
      sums = sums.OfAllLanes();
    }
    for (; next < args.columns; ++next) sums.Add(All(in[next]));
    double sum = hn::GetLane(sums.Rounded());
    if (std::isnan(sum))
      sum = SumExactly(args.columns, [in](int64_t i) { return std::pair(in[i], 1.0); });
    reinterpret_cast<double*>(args.out)[row] = sum;
    args.monitor.Advance(args.columns);
  }
}

// Replaces each NaN among the prefix sums of a row.
HWY_NOINLINE void SumPrefixesExactly(const LineArgs& args, const double* in, double* out) {
  ExactSum sum;
  for (int64_t i = 0, added = 0; i < args.columns; ++i) {
    if (!std::isnan(out[i])) continue;
    for (; added <= i; ++added) sum.Add(Exactly(in[added]));
    out[i] = Nearest(sum);
    args.monitor.Advance(1);
  }
}

// Every lane does the same.
void PrefixSums(const LineArgs& args) {
  for (int64_t row = 0; row < args.rows; ++row) {
    const double* const in = args.in.Row<double>(row);
    double* const out = reinterpret_cast<double*>(args.out) + (row * args.columns);
    CompensatedSums sums;
    bool is_settled = true;
    for (int64_t i = 0; i < args.columns; ++i) {
      sums.Add(All(in[i]));
      out[i] = hn::GetLane(sums.Rounded());
      is_settled &= !std::isnan(out[i]);
    }
    if (!is_settled) SumPrefixesExactly(args, in, out);
    args.monitor.Advance(args.columns);
  }
}

// One vector of a row of the product.
HWY_INLINE void MultiplyColumns(const MatmulArgs& args, int64_t row, int64_t left) {
  const int64_t count = std::min(kLanes<double>, args.columns - left);
  const double* const x = args.x.Row<double>(row);
  const Rows& before = args.accumulator;
  Padded<double, kLanes<double> > padded;
  const auto load = [&](const Rows& rows, int64_t k) HWY_ATTR {
    return hn::LoadU(F64(), padded.Of(rows.Row<double>(k) + left, count));
  };
  CompensatedSums sums;
  for (int64_t k = 0; k < args.depth; ++k) sums.AddProduct(All(x[k]), load(args.y, k));
  if (before.data != nullptr) sums.Add(load(before, row));
  double* const out = reinterpret_cast<double*>(args.out + (row * args.out_stride));
  StoreUpTo(sums.Rounded(), F64(), out + left, count);
  for (int64_t column = left; column < left + count; ++column) {
    if (HWY_LIKELY(!std::isnan(out[column]))) continue;
    out[column] = SumExactly(args.depth + int64_t{before.data != nullptr}, [&](int64_t k) {
      return k < args.depth ? std::pair(x[k], args.y.Row<double>(k)[column])
                            : std::pair(before.Row<double>(row)[column], 1.0);
    });
  }
  args.monitor.Advance(count * args.depth);
}

void Matmul(const MatmulArgs& args) {
  for (int64_t left = 0; left < args.columns; left += kLanes<double>) {
    for (int64_t row = 0; row < args.rows; ++row) MultiplyColumns(args, row, left);
  }
}

void Install(Kernels& kernels) {
  kernels.reduce[Combiner::kSum][DType::kF64] = Sums;
  kernels.scan[Combiner::kSum][DType::kF64] = PrefixSums;
  kernels.matmul[DType::kF64] = HWY_NATIVE_FMA != 0 ? Matmul : nullptr;
}

#endif
}  // namespace
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace truetile::interp::simd {

HWY_EXPORT(Install);

void InstallDoubleSums(int64_t target, Kernels& kernels) {
  ForTarget(HWY_DISPATCH_TABLE(Install), target)(kernels);
}

}  // namespace truetile::interp::simd
#endif
