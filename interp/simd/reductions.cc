// Reductions and prefix sums along rows.
#include "interp/simd/dispatch.h"
#include "interp/simd/kernels.h"
#include "interp/simd/plain.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "interp/simd/reductions.cc"
#include <hwy/foreach_target.h>
// These are read once for each target, so they follow foreach_target.h.
#include "interp/simd/exact-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
namespace {
#if HWY_TARGET == HWY_SCALAR
void Install(Kernels& /*kernels*/) {}
#else

using Ints = hn::Vec<I32>;

HWY_INLINE Doubles LoadAsDoubles(const float* from, int64_t count) {
  Padded<float, kLanes<double> > padded;
  return hn::PromoteTo(F64(), hn::LoadU(HalfF32(), padded.Of(from, count)));
}

float SumOfRow(const float* row, int64_t count, Pool& pool) {
  // A sum of a few is nearly always exact, and often a tie, which no bound on its error settles.
  if (constexpr int64_t kFew = 8; count <= kFew) {
    WatchedSum sum;
    for (int64_t i = 0; i < count; ++i) sum.Add(row[i]);
    if (sum.is_exact()) return static_cast<float>(sum.total());
  }
  constexpr int64_t kStep = kLanes<double>;
  const F64 d;
  std::array<Doubles, 4> sums{hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  std::array<hn::Vec<F32>, 2> sizes{hn::Zero(F32()), hn::Zero(F32())};
  const auto take = [&](size_t chain, const float* from) HWY_ATTR {
    sums[2 * chain] = hn::Add(sums[2 * chain], LoadAsDoubles(from, kStep));
    sums[(2 * chain) + 1] = hn::Add(sums[(2 * chain) + 1], LoadAsDoubles(from + kStep, kStep));
    sizes[chain] = hn::Add(sizes[chain], hn::Abs(hn::LoadU(F32(), from)));
  };
  int64_t i = 0;
  for (; i + (4 * kStep) <= count; i += 4 * kStep) {
    take(0, row + i);
    take(1, row + i + (2 * kStep));
  }
  Padded<float, 2 * kStep> tail;
  for (; i < count; i += 2 * kStep) take(0, tail.Of(row + i, count - i));

  // f64 cannot overflow here, so an infinity or a NaN is the true result.
  const double sum = Total(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
  if (std::isnan(sum)) return std::numeric_limits<float>::quiet_NaN();
  if (std::isinf(sum)) return static_cast<float>(sum);
  // No term passes through more additions than this, and each loses at most 2^-53. The size is
  // added in f32, and is too low by less than the factor of two that this leaves.
  const int64_t additions = (count / (4 * kStep)) + 8;
  const double size = hn::GetLane(hn::SumOfLanes(F32(), hn::Add(sizes[0], sizes[1])));
  const double error = size * static_cast<double>(additions) * 0x1p-52;
  const auto low = static_cast<float>(sum - error);
  if (std::bit_cast<uint32_t>(low) == std::bit_cast<uint32_t>(static_cast<float>(sum + error))) {
    return low;
  }
  const int64_t padded = RoundUp(count, kStep);
  const Storage terms = pool.Allocate(padded * 8);
  for (i = 0; i < count; i += kStep) {
    hn::StoreU(LoadAsDoubles(row + i, count - i), d, terms.data<double>() + i);
  }
  return ExactTotal(terms.data<double>(), padded);
}

template <class T, class Out = T, class OfRow>
HWY_INLINE void ReduceRows(const LineArgs& args, OfRow of_row) {
  for (int64_t row = 0; row < args.rows; ++row) {
    reinterpret_cast<Out*>(args.out)[row] = of_row(args.in.Row<T>(row));
    args.monitor.Advance(args.columns);
  }
}

void SumFloats(const LineArgs& args) {
  ReduceRows<float>(
      args, [&](const float* row) HWY_ATTR { return SumOfRow(row, args.columns, args.pool); });
}

void SumIntegers(const LineArgs& args) {
  ReduceRows<uint32_t>(args, [&](const uint32_t* row) HWY_ATTR {
    // GCC adds up the lanes of a wider vector as signed integers, which must not wrap.
    constexpr int64_t kStep = std::min<int64_t>(kLanes<uint32_t>, 8);
    const hn::CappedTag<uint32_t, kStep> d;
    Padded<uint32_t, kStep> padded;
    auto sum = hn::Zero(d);
    for (int64_t i = 0; i < args.columns; i += kStep) {
      sum = hn::Add(sum, hn::LoadU(d, padded.Of(row + i, args.columns - i)));
    }
    return hn::GetLane(hn::SumOfLanes(d, sum));
  });
}

// Maps f32 bits to integers in the order of the numbers, with -0 below +0; and back.
HWY_INLINE Ints Ordered(Ints bits) {
  return hn::Xor(bits, hn::AndNot(hn::SignBit(I32()), hn::BroadcastSignBit(bits)));
}

template <Extreme Which, DType Type>
HWY_INLINE int32_t ExtremeOfRow(const int32_t* row, int64_t count) {
  const I32 d;
  Padded<int32_t, kLanes<int32_t> > padded;
  Ints best = hn::Set(d, Which == Extreme::kMax ? INT32_MIN : INT32_MAX);
  Ints magnitude = hn::Zero(d);
  for (int64_t i = 0; i < count; i += kLanes<int32_t>) {
    Ints x = hn::LoadU(d, padded.Of(row + i, count - i, row[0]));
    if constexpr (IsFloat(Type)) {
      magnitude = hn::Max(magnitude, hn::AndNot(hn::SignBit(d), x));
      x = Ordered(x);
    }
    best = Which == Extreme::kMax ? hn::Max(best, x) : hn::Min(best, x);
  }
  best = Which == Extreme::kMax ? hn::MaxOfLanes(d, best) : hn::MinOfLanes(d, best);
  if constexpr (IsFloat(Type)) {
    const bool any_nan =
        !hn::AllFalse(d, hn::Gt(magnitude, hn::Set(d, Format(Type).beyond_largest)));
    return any_nan ? static_cast<int32_t>(Format(Type).quiet_nan) : hn::GetLane(Ordered(best));
  }
  return hn::GetLane(best);
}

template <Extreme Which, DType Type>
void Extremes(const LineArgs& args) {
  ReduceRows<int32_t>(args, [&](const int32_t* row)
                                HWY_ATTR { return ExtremeOfRow<Which, Type>(row, args.columns); });
}

// The first element that equals the extreme. That is NaN if any element is, and then the first
// that does not equal itself is wanted.
template <Extreme Which, DType Type>
void PositionsOfExtremes(const LineArgs& args) {
  using T = std::conditional_t<IsFloat(Type), float, int32_t>;
  ReduceRows<int32_t, int64_t>(args, [&](const int32_t* row) HWY_ATTR -> int64_t {
    const hn::ScalableTag<T> d;
    const auto best = hn::BitCast(d, hn::Set(I32(), ExtremeOfRow<Which, Type>(row, args.columns)));
    Padded<int32_t, kLanes<T> > padded;
    for (int64_t first = 0;; first += kLanes<T>) {
      const auto x = hn::BitCast(d, hn::LoadU(I32(), padded.Of(row + first, args.columns - first)));
      const auto wins = hn::Or(hn::Eq(x, best), hn::Not(hn::Eq(x, x)));
      if (!hn::AllFalse(d, wins)) return first + hn::FindFirstTrue(d, wins);
    }
  });
}

void AddPairs(const float* in, int64_t count, int rounds, float* out) {
  constexpr int64_t kStep = kLanes<float>;
  const F32 d;
  const auto add = [d](hn::Vec<F32> first, hn::Vec<F32> second) HWY_ATTR {
    return hn::Add(hn::ConcatEven(d, second, first), hn::ConcatOdd(d, second, first));
  };
  std::array<float, kMaxPairs> sums;
  for (; rounds > 0 && count % (2 * kStep) == 0; --rounds, count /= 2, in = sums.data()) {
    for (int64_t i = 0; i < count; i += 2 * kStep) {
      hn::StoreU(add(hn::LoadU(d, in + i), hn::LoadU(d, in + i + kStep)), d, &sums[i / 2]);
    }
  }
  // The rounds that are left stay within each vector.
  Padded<float, kStep> padded;
  for (int64_t i = 0; i < count; i += kStep) {
    auto x = hn::LoadU(d, padded.Of(in + i, count - i));
    for (int round = 0; round < rounds; ++round) x = add(x, x);
    StoreUpTo(Canonical(x), d, out + (i >> rounds), std::min(kStep, count - i) >> rounds);
  }
}

// Running totals of sums that are exact in any order. Each lane adds the terms that have come since
// its last total, which are read from memory, since moving lanes is slow.
class RunningTotal {
 public:
  static constexpr int64_t kBatch = 128;

  HWY_INLINE RunningTotal() : totals_(hn::Zero(F64())) {
    std::fill_n(terms_.end() - kLanes<double>, kLanes<double>, 0);
  }

  // Where the next batch of terms goes.
  HWY_INLINE double* NextBatch() {
    std::copy_n(terms_.end() - kLanes<double>, kLanes<double>, terms_.begin());
    return terms_.data() + kLanes<double>;
  }

  // The totals up to the vector of terms at `offset`. Each must be taken, in order.
  HWY_INLINE Doubles Take(int64_t offset) {
    const double* const first = terms_.data() + kLanes<double> + offset;
    auto recent = hn::LoadU(F64(), first);
#pragma GCC unroll 16
    for (int64_t back = 1; back < kLanes<double>; ++back)
      recent = hn::Add(recent, hn::LoadU(F64(), first - back));
    return totals_ = hn::Add(totals_, recent);
  }

 private:
  Doubles totals_;
  std::array<double, kLanes<double> + kBatch> terms_;
};

// a + b, with the last bit set if it is inexact, so that narrowing it rounds once.
HWY_INLINE Doubles SumRoundedToOdd(Doubles a, Doubles b) {
  const F64 d;
  const hn::RebindToSigned<F64> di;
  const Doubles sum = hn::Add(a, b);
  const auto bits = hn::BitCast(di, sum);
  // Only a sum that lies halfway between two f32 values needs it.
  if (HWY_LIKELY(hn::AllFalse(d, IsHalfwayInF32(sum)))) return sum;
  const Doubles lost = LostInSum(a, b, sum);
  const auto overshoots = hn::BroadcastSignBit(hn::Xor(bits, hn::BitCast(di, lost)));
  const auto odd = hn::Or(hn::Add(bits, overshoots), hn::Set(di, 1));
  return hn::IfThenElse(hn::Eq(lost, hn::Zero(d)), sum, hn::BitCast(d, odd));
}

// Splits each element into two parts whose running totals are exact. False if two are not enough.
bool TryPrefixSums(const float* in, int64_t count, float* out) {
  const F64 d;
  // Magnitudes are in the order of their bits, with NaN above infinity.
  Padded<float, kLanes<float> > padded;
  Ints magnitudes = hn::Zero(I32());
  for (int64_t i = 0; i < count; i += kLanes<float>) {
    magnitudes = hn::Max(
        magnitudes, hn::BitCast(I32(), hn::Abs(hn::LoadU(F32(), padded.Of(in + i, count - i)))));
  }
  const auto largest = std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(I32(), magnitudes)));
  if (!std::isfinite(largest)) return false;
  const double first = SplitPoint(largest, count);
  const Doubles first_split = hn::Set(d, first);
  const Doubles second_split = hn::Set(d, SplitPoint(first * 0x1p-53, count));
  RunningTotal highs;
  RunningTotal lows;
  auto exact = hn::Eq(first_split, first_split);
  for (; count > 0; count -= RunningTotal::kBatch) {
    const int64_t batch = std::min(count, RunningTotal::kBatch);
    double* const high_terms = highs.NextBatch();
    double* const low_terms = lows.NextBatch();
    for (int64_t i = 0; i < batch; i += kLanes<double>) {
      const Doubles x = LoadAsDoubles(in + i, batch - i);
      const Doubles high = HighPart(x, first_split);
      const Doubles low = HighPart(hn::Sub(x, high), second_split);
      exact = hn::And(exact, hn::Eq(low, hn::Sub(x, high)));
      hn::StoreU(high, d, high_terms + i);
      hn::StoreU(low, d, low_terms + i);
    }
    for (int64_t i = 0; i < batch; i += kLanes<double>) {
      const Doubles total = SumRoundedToOdd(highs.Take(i), lows.Take(i));
      StoreUpTo(hn::DemoteTo(HalfF32(), total), HalfF32(), out + i, batch - i);
    }
    in += batch;
    out += batch;
  }
  return hn::AllTrue(d, exact);
}

void PrefixSumsOfFloats(const LineArgs& args) {
  for (int64_t row = 0; row < args.rows; ++row) {
    const float* const in = args.in.Row<float>(row);
    float* const out = reinterpret_cast<float*>(args.out) + (row * args.columns);
    args.monitor.Advance(args.columns);
    if (TryPrefixSums(in, args.columns, out)) continue;
    ExactSum sum;
    for (int64_t i = 0; i < args.columns; ++i) {
      sum.Add(Decode(DType::kF32, std::bit_cast<uint32_t>(in[i])));
      out[i] = std::bit_cast<float>(static_cast<uint32_t>(Round(sum.Total(), DType::kF32)));
      args.monitor.Advance(1);
    }
  }
}

template <DType Type>
void InstallExtremes(Kernels& kernels) {
  kernels.reduce[Combiner::kMax][Type] = Extremes<Extreme::kMax, Type>;
  kernels.reduce[Combiner::kMin][Type] = Extremes<Extreme::kMin, Type>;
  kernels.arg_reduce[Extreme::kMax][Type] = PositionsOfExtremes<Extreme::kMax, Type>;
  kernels.arg_reduce[Extreme::kMin][Type] = PositionsOfExtremes<Extreme::kMin, Type>;
}

void Install(Kernels& kernels) {
  using enum DType;
  using enum Combiner;
  kernels.reduce[kSum][kF32] = SumFloats;
  InstallExtremes<kF32>(kernels);
  InstallExtremes<kI32>(kernels);
  kernels.add_pairs = AddPairs;
  kernels.scan[kSum][kF32] = PrefixSumsOfFloats;
  for (const DType type : {kI32, kU32}) kernels.reduce[kSum][type] = SumIntegers;
}

#endif
}  // namespace
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace truetile::interp::simd {

HWY_EXPORT(Install);

void InstallReductions(int64_t target, Kernels& kernels) {
  ForTarget(HWY_DISPATCH_TABLE(Install), target)(kernels);
}

}  // namespace truetile::interp::simd
#endif
