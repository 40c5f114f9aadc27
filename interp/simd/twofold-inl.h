// Functions approximated as the sum of two f32, which have twice the lanes of f64. Each `Try`
// stores one vector, and gives false if the rounding of some element is in doubt. They need an FMA.
#if defined(TRUETILE_TWOFOLD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_TWOFOLD_INL_H_
#undef TRUETILE_TWOFOLD_INL_H_
#else
#define TRUETILE_TWOFOLD_INL_H_
#endif

#include <hwy/highway.h>

#include <bit>
#include <cmath>
#include <numbers>

#include "interp/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE::twofold {
#if HWY_TARGET != HWY_SCALAR

using Floats = hn::Vec<F32>;

// A table must fit in one vector.
inline constexpr int32_t kEntries = 8;
using Table = std::array<float, std::max<int64_t>(kEntries, kLanes<float>)>;

HWY_INLINE Floats All(double number) { return hn::Set(F32(), static_cast<float>(number)); }

// By the low bits of each lane.
HWY_INLINE Floats LookUp(const Table& table, hn::Vec<I32> entries) {
  const auto indices = hn::IndicesFromVec(F32(), hn::And(entries, hn::Set(I32(), kEntries - 1)));
  return hn::TableLookupLanes(hn::LoadU(F32(), table.data()), indices);
}

// Rounds high + low. It is settled where an error of this size could not change it.
HWY_INLINE Floats RoundSum(Floats high, Floats low, Floats error, hn::Mask<F32>& is_settled) {
  const Floats below = hn::Add(high, hn::Sub(low, error));
  is_settled = hn::Eq(below, hn::Add(high, hn::Add(low, error)));
  return below;
}

// One step of Newton's method. With |y sqrt(x) - 1| < 2^-22.9, the step leaves under 2^-45, and its
// own three roundings add under 2^-44.
struct Rsqrt {
  static constexpr bool kIsUsable = HWY_NATIVE_FMA != 0;

  static HWY_INLINE bool Try(float* out, Floats x) {
    const Floats error = All(0x1p-42);
    const Floats y = hn::Div(All(1), hn::Sqrt(x));
    const Floats root = hn::Mul(x, y);
    const Floats residue = hn::NegMulAdd(hn::MulSub(x, y, root), y, hn::NegMulAdd(root, y, All(1)));
    const Floats low = hn::MulAdd(y, hn::MulSub(residue, All(0.5), error), y);
    const Floats high = hn::MulAdd(y, hn::MulAdd(residue, All(0.5), error), y);
    hn::StoreU(low, F32(), out);
    // An input that is not positive and finite has made them NaN.
    return hn::AllTrue(F32(), hn::Eq(low, high));
  }
};

// exp(x) = 2^n 2^(j/8) exp(r), where r = r_high + r_low is at most 0.0434. In units of 2^-35,
// `rest` is off by 2.9 from rounding r, by 4 from its own roundings and by 0.4 from the series. The
// power scales that to 13.4, and two more roundings add 4. About one vector in fifteen is then in
// doubt.
class Exp {
 public:
  static constexpr bool kIsUsable = HWY_NATIVE_FMA != 0 && kLanes<float> >= kEntries;

  HWY_INLINE Exp() {
    for (int32_t j = 0; j < kEntries; ++j) {
      const double power = std::exp2(static_cast<double>(j) / kEntries);
      powers_[j] = static_cast<float>(power);
      corrections_[j] = static_cast<float>(std::log(power / powers_[j]));
    }
  }

  HWY_INLINE bool Try(float* out, Floats x) const {
    constexpr double kStep = std::numbers::ln2 / kEntries;
    constexpr double kStepHigh = static_cast<float>(kStep);
    constexpr double kShift = 0x1.8p23;  // adding it leaves a whole number in the low bits
    const Floats shifted = hn::MulAdd(x, All(1 / kStep), All(kShift));
    const Floats steps = hn::Sub(shifted, All(kShift));
    const auto bits = hn::BitCast(I32(), shifted);
    const Floats r_high = hn::NegMulAdd(steps, All(kStepHigh), x);  // exact
    const Floats r_low = hn::MulAdd(steps, All(kStepHigh - kStep), LookUp(corrections_, bits));
    const Floats r = hn::Add(r_high, r_low);
    Floats series = All(1.0 / 120);
#pragma GCC unroll 3
    for (const double factor : {1.0 / 24, 1.0 / 6, 0.5})
      series = hn::MulAdd(series, r, All(factor));
    const Floats rest = hn::MulAdd(hn::Mul(r, r), series, r_low);

    const Floats power = LookUp(powers_, bits);
    const Floats high = hn::MulAdd(power, r_high, power);
    const Floats low = hn::MulAdd(power, rest, hn::MulAdd(power, r_high, hn::Sub(power, high)));
    hn::Mask<F32> is_settled;
    const Floats unscaled = RoundSum(high, low, All(18 * 0x1p-35), is_settled);
    const auto scaled =
        hn::Add(hn::BitCast(I32(), unscaled), hn::ShiftLeft<23>(hn::ShiftRight<3>(bits)));
    const auto is_normal = hn::Lt(hn::Abs(x), All(87));
    const auto vanishes = hn::Lt(x, All(-104));  // as masked scores do
    hn::StoreU(hn::IfThenZeroElse(vanishes, hn::BitCast(F32(), scaled)), F32(), out);
    return hn::AllTrue(F32(), hn::Or(hn::And(is_settled, is_normal), vanishes));
  }

 private:
  Table powers_{};
  Table corrections_{};  // 2^(j/8) = power * exp(correction)
};

// x = 2^k (1 + r + r_low) / inverse, where |r| <= 1/16 and the inverse is 1 near 1. The sum is
// exact up to its term in r^2. The later terms are off by under 3.2 * 2^-24 |r|^3, and the low
// parts, with seven roundings, by under 2^-34 of the result.
class Log {
 public:
  static constexpr bool kIsUsable = Exp::kIsUsable;

  HWY_INLINE Log() {
    for (int32_t j = 0; j < kEntries; ++j) {
      inverses_[j] = 1 / std::bit_cast<float>(kLeast + (j << kEntryShift) + (1 << kEntryShift) / 2);
      const double logarithm = -std::log(double{inverses_[j]});
      highs_[j] = static_cast<float>(std::round(logarithm / kUnit) * kUnit);
      lows_[j] = static_cast<float>(logarithm - highs_[j]);
    }
  }

  HWY_INLINE bool Try(float* out, Floats x) const {
    constexpr double kLn2High = static_cast<int32_t>(std::numbers::ln2 / kUnit) * kUnit;
    const auto moved = hn::Sub(hn::BitCast(I32(), x), hn::Set(I32(), kLeast));
    const auto exponent = hn::ShiftRight<23>(moved);
    const auto entry = hn::ShiftRight<kEntryShift>(moved);
    const Floats k = hn::ConvertTo(F32(), exponent);
    const Floats m =
        hn::BitCast(F32(), hn::Sub(hn::BitCast(I32(), x), hn::ShiftLeft<23>(exponent)));
    const Floats inverse = LookUp(inverses_, entry);
    const Floats product = hn::Mul(m, inverse);
    const Floats r = hn::Sub(product, All(1));
    const Floats r_low = hn::MulSub(m, inverse, product);

    const Floats base = hn::MulAdd(k, All(kLn2High), LookUp(highs_, entry));
    const Floats linear = hn::Add(base, r);
    const Floats half = hn::Mul(r, All(0.5));
    const Floats high = hn::NegMulAdd(half, r, linear);
    const Floats square = hn::Mul(r, r);
    const Floats cube = hn::Mul(square, r);
    const Floats lost =
        hn::Add(hn::Add(hn::Sub(base, linear), r), hn::NegMulAdd(half, r, hn::Sub(linear, high)));
    const Floats of_r_low = hn::MulAdd(r_low, hn::Sub(square, r), r_low);
    const Floats of_base = hn::MulAdd(k, All(std::numbers::ln2 - kLn2High), LookUp(lows_, entry));
    Floats series = All(-1.0 / 8);
#pragma GCC unroll 5
    for (const double factor : {1.0 / 7, -1.0 / 6, 1.0 / 5, -1.0 / 4, 1.0 / 3}) {
      series = hn::MulAdd(series, r, All(factor));
    }
    const Floats low = hn::MulAdd(cube, series, hn::Add(hn::Add(lost, of_r_low), of_base));
    const Floats error =
        hn::MulAdd(hn::Abs(cube), All(0x1p-22), hn::Mul(hn::Abs(high), All(0x1p-33)));
    hn::Mask<F32> is_settled;
    hn::StoreU(RoundSum(high, low, error, is_settled), F32(), out);
    using Limits = std::numeric_limits<float>;
    const auto is_normal = hn::And(hn::Ge(x, All(Limits::min())), hn::Le(x, All(Limits::max())));
    return hn::AllTrue(F32(), hn::And(is_settled, is_normal));
  }

 private:
  static constexpr int kEntryShift = 20;
  static constexpr int32_t kLeast = 0x3F380000;  // puts 1 in the middle of an entry
  static constexpr double kUnit = 0x1p-17;       // of the high parts, so that their sum is exact

  Table inverses_{};
  Table highs_{};
  Table lows_{};
};

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE::twofold
HWY_AFTER_NAMESPACE();

#endif
