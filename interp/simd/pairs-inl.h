// Numbers of about 106 bits, each the sum of two doubles. All but their sums need an FMA.
//
// A product, a quotient or a root is off by under 2^-102 of itself, and a sum by as much of its
// larger term. Underflow adds under 2^-1072. NaN stands for a result that is not known. Overflow
// gives NaN too, or an infinite `high` that the next operation on the whole pair makes NaN.
#if defined(TRUETILE_PAIRS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_PAIRS_INL_H_
#undef TRUETILE_PAIRS_INL_H_
#else
#define TRUETILE_PAIRS_INL_H_
#endif

#include <hwy/highway.h>

#include "interp/simd/exact-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE::pairs {
#if HWY_TARGET != HWY_SCALAR

// Beside a magnitude of this or more, what underflow loses counts for nothing.
inline constexpr double kLeast = 0x1p-900;

struct Pair {
  Doubles high;
  Doubles low;  // at most half of the last place of `high`
};

HWY_INLINE Doubles All(double number) { return hn::Set(F64(), number); }
HWY_INLINE Pair Whole(Doubles x) { return {x, hn::Zero(F64())}; }
HWY_INLINE Pair Constant(double high, double low = 0) { return {All(high), All(low)}; }

HWY_INLINE Pair OnlyWhere(hn::Mask<F64> is_known, Pair x) {
  return {hn::IfThenElse(is_known, x.high, hn::NaN(F64())), x.low};
}

HWY_INLINE Pair ExactlyAdded(Doubles a, Doubles b) {
  const Doubles sum = hn::Add(a, b);
  return {sum, LostInSum(a, b, sum)};
}

// Exact if `small` is the smaller, and otherwise off by a rounding of it.
HWY_INLINE Pair Joined(Doubles large, Doubles small) {
  const Doubles sum = hn::Add(large, small);
  return {sum, hn::Sub(small, hn::Sub(sum, large))};
}

HWY_INLINE Pair ExactlyMultiplied(Doubles a, Doubles b) {
  const Doubles product = hn::Mul(a, b);
  return {product, hn::MulSub(a, b, product)};
}

// By a power of two, or its negative.
HWY_INLINE Pair Scaled(Pair x, Doubles factor) {
  return {hn::Mul(x.high, factor), hn::Mul(x.low, factor)};
}

HWY_INLINE Pair operator-(Pair x) { return {hn::Neg(x.high), hn::Neg(x.low)}; }

HWY_INLINE Pair operator+(Pair a, Pair b) {
  const Pair highs = ExactlyAdded(a.high, b.high);
  return Joined(highs.high, hn::Add(highs.low, hn::Add(a.low, b.low)));
}

HWY_INLINE Pair operator-(Pair a, Pair b) { return a + -b; }

HWY_INLINE Pair operator*(Pair a, Pair b) {
  const Pair highs = ExactlyMultiplied(a.high, b.high);
  return Joined(highs.high, hn::MulAdd(a.high, b.low, hn::MulAdd(a.low, b.high, highs.low)));
}

HWY_INLINE Pair operator/(Pair a, Pair b) {
  const Doubles first = hn::Div(a.high, b.high);
  const Doubles rest =
      hn::Add(hn::NegMulAdd(first, b.high, a.high), hn::NegMulAdd(first, b.low, a.low));
  return Joined(first, hn::Div(rest, b.high));
}

HWY_INLINE Pair Root(Pair x) {
  const Doubles first = hn::Sqrt(x.high);
  const Doubles rest = hn::Add(hn::NegMulAdd(first, first, x.high), x.low);
  return OnlyWhere(hn::Ge(x.high, All(kLeast)),
                   Joined(first, hn::Div(rest, hn::Add(first, first))));
}

// NaN where an error of this size could change the rounding.
HWY_INLINE Doubles RoundedWithin(Pair x, Doubles error) {
  const Doubles below = hn::Add(x.high, hn::Sub(x.low, error));
  return hn::IfThenElse(hn::Eq(below, hn::Add(x.high, hn::Add(x.low, error))), below,
                        hn::NaN(F64()));
}

// It repeats every `Count` entries, which is a power of two.
template <int64_t Count>
class Table {
 public:
  HWY_INLINE void Set(int64_t entry, Pair x) {
    highs_[entry & (Count - 1)] = hn::GetLane(x.high);
    lows_[entry & (Count - 1)] = hn::GetLane(x.low);
  }

  HWY_INLINE Pair At(hn::Vec<U64> entries) const {
    const auto indices =
        hn::BitCast(hn::RebindToSigned<F64>(), hn::And(entries, hn::Set(U64(), Count - 1)));
    return {hn::GatherIndex(F64(), highs_.data(), indices),
            hn::GatherIndex(F64(), lows_.data(), indices)};
  }

 private:
  std::array<double, Count> highs_{};
  std::array<double, Count> lows_{};
};

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE::pairs
HWY_AFTER_NAMESPACE();

#endif
