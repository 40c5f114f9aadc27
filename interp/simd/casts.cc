// Casts to and from f32 and i32; the others go through one of the two. Narrow floats are converted
// in integer arithmetic, since Highway's own conversions differ by version and target.

#include "interp/simd/dispatch.h"
#include "interp/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "interp/simd/casts.cc"
#include <hwy/foreach_target.h>
// These are read once for each target, so they follow foreach_target.h.
#include "interp/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
namespace {
#if HWY_TARGET == HWY_SCALAR
void Install(Kernels& /*kernels*/) {}
#else

using Ints = hn::Vec<I32>;
using Floats = hn::Vec<F32>;

constexpr int64_t kWidth = kLanes<float>;

// Widening changes no number, but saturation still makes an infinity finite.
template <class D>
HWY_INLINE hn::Vec<D> Widened(D d, hn::Vec<D> x, Overflow overflow) {
  if (overflow == Overflow::kNatural) return Canonical(x);
  const hn::Vec<D> largest = hn::Set(d, std::numeric_limits<hn::TFromD<D> >::max());
  return Canonical(hn::IfThenElse(hn::Gt(hn::Abs(x), largest), hn::CopySignToAbs(largest, x), x));
}

template <DType From>
bool WidenFloat(const MapArgs& args) {
  const Overflow overflow = args.overflow;
  Map<kWidth, float, Word<From> >(args, [&](float* out, const Word<From>* in) HWY_ATTR {
    hn::StoreU(Widened(F32(), LoadFloat<From>(in), overflow), F32(), out);
  });
  return true;
}

// Whether a directed mode rounds each lane away from zero, as all ones or zero.
HWY_INLINE Ints RoundsOutward(Rounding mode, Ints bits) {
  const Ints negative = hn::BroadcastSignBit(bits);
  if (mode == Rounding::kDown) return negative;
  return mode == Rounding::kUp ? hn::Not(negative) : hn::Zero(I32());
}

// Drops the low bits of `magnitude` that `mask` covers; `shift(x)` shifts them out.
template <class Shift>
HWY_INLINE Ints RoundOff(Ints magnitude, Ints mask, Rounding mode, Ints outward, Shift shift) {
  const Ints one = hn::Set(I32(), 1);
  const Ints below_half = hn::ShiftRight<1>(mask);
  switch (mode) {
    case Rounding::kNearestEven:
      return shift(hn::Add(hn::Add(magnitude, below_half), hn::And(shift(magnitude), one)));
    case Rounding::kNearestAway:
      return shift(hn::Add(hn::Add(magnitude, below_half), one));
    case Rounding::kOdd:
      return hn::Or(shift(magnitude), hn::Min(hn::And(magnitude, mask), one));
    default:
      return shift(hn::Add(magnitude, hn::And(mask, outward)));
  }
}

// The encoding in a narrow format of a finite f32 magnitude, which may be past the largest.
template <DType To>
HWY_INLINE Ints RoundMagnitude(Ints magnitude, Rounding mode, Ints outward) {
  constexpr int kDropped = 23 - Format(To).fraction_bits;
  constexpr int kFirstNormalField = Format(To).min_exponent + 127;
  const I32 d;
  const Ints one = hn::Set(d, 1);
  if constexpr (kFirstNormalField == 1) {
    return RoundOff(magnitude, hn::Set(d, (1 << kDropped) - 1), mode, outward,
                    [](Ints x) HWY_ATTR { return hn::ShiftRight<kDropped>(x); });
  } else {
    // A result that is subnormal drops one more bit for each binade below the first normal one.
    const Ints field =
        hn::Min(hn::Max(hn::ShiftRight<23>(magnitude), one), hn::Set(d, kFirstNormalField));
    const Ints dropped =
        hn::Min(hn::Sub(hn::Set(d, kDropped + kFirstNormalField), field), hn::Set(d, 26));
    return RoundOff(hn::Sub(magnitude, hn::ShiftLeft<23>(hn::Sub(field, one))),
                    hn::Sub(hn::Shl(one, dropped), one), mode, outward, [&](Ints x) HWY_ATTR {
                      return hn::BitCast(
                          d, hn::Shr(hn::BitCast(U32(), x), hn::BitCast(U32(), dropped)));
                    });
  }
}

template <DType To>
bool NarrowFloat(const MapArgs& args) {
  constexpr FloatFormat kFormat = Format(To);
  const I32 d;
  const Rounding mode = args.rounding;
  const bool to_nearest = mode == Rounding::kNearestEven || mode == Rounding::kNearestAway;
  const Ints infinity = hn::Set(d, 0x7F800000);
  const Ints largest = hn::Set(d, kFormat.largest);
  const Ints past_largest = hn::Set(d, args.overflow == Overflow::kNatural ? 1 : 0);
  Map<kWidth, Word<To>, int32_t>(args, [&](Word<To>* out, const int32_t* in) HWY_ATTR {
    const Ints bits = hn::LoadU(d, in);
    const Ints magnitude = hn::AndNot(hn::SignBit(d), bits);
    const Ints outward = RoundsOutward(mode, bits);
    const Ints ceiling =
        hn::Add(largest, to_nearest ? past_largest : hn::And(past_largest, outward));
    Ints result = hn::Min(RoundMagnitude<To>(hn::Min(magnitude, infinity), mode, outward), ceiling);
    result = hn::IfThenElse(hn::Eq(magnitude, infinity), hn::Add(largest, past_largest), result);
    auto is_nan = hn::Gt(magnitude, infinity);
    if constexpr (!Info(To).has_infinity) is_nan = hn::Or(is_nan, hn::Gt(result, largest));
    result = hn::Or(result, hn::And(hn::BroadcastSignBit(bits), hn::Set(d, SignBit(To))));
    StoreLowBits(hn::IfThenElse(is_nan, hn::Set(d, kFormat.quiet_nan), result), out);
  });
  return true;
}

// Exact for |x| < 2^31.
HWY_INLINE Ints RoundToWhole(Floats x, Rounding mode) {
  const I32 d;
  const Ints whole = hn::ConvertTo(d, x);
  if (mode == Rounding::kTowardZero) return whole;
  const Ints bits = hn::BitCast(d, x);
  const Ints one = hn::Set(d, 1);
  const Ints odd = hn::And(whole, one);
  // Non-negative floats order as their bits do.
  const Ints rest = hn::BitCast(d, hn::Abs(hn::Sub(x, hn::ConvertTo(F32(), whole))));
  const Ints half = hn::BitCast(d, hn::Set(F32(), 0.5F));
  Ints threshold = hn::Sub(half, mode == Rounding::kNearestEven ? odd : one);
  if (mode == Rounding::kOdd) {
    threshold = hn::ShiftLeft<30>(odd);
  } else if (mode == Rounding::kDown || mode == Rounding::kUp) {
    threshold = hn::AndNot(RoundsOutward(mode, bits), hn::Set(d, 1 << 30));
  }
  const Ints step = hn::Or(hn::BroadcastSignBit(bits), one);
  return hn::Add(whole, hn::IfThenElseZero(hn::Gt(rest, threshold), step));
}

template <DType To>
HWY_INLINE void StoreInteger(Ints x, Overflow overflow, Word<To>* out) {
  using Limits = std::numeric_limits<Word<To> >;
  if (overflow == Overflow::kSaturate) {
    x = hn::Max(x, hn::Set(I32(), Limits::min()));
    if constexpr (sizeof(Word<To>) < 4) x = hn::Min(x, hn::Set(I32(), Limits::max()));
  }
  StoreLowBits(x, out);
}

template <DType To>
bool FloatToInteger(const MapArgs& args) {
  const F32 d;
  const Rounding mode = args.rounding;
  const Overflow overflow = args.overflow;
  auto in_range = hn::Eq(hn::Zero(d), hn::Zero(d));
  Map<kWidth, Word<To>, float>(args, [&](Word<To>* out, const float* in) HWY_ATTR {
    const Floats x = hn::LoadU(d, in);
    in_range = hn::And(in_range, hn::Lt(hn::Abs(x), hn::Set(d, 0x1p31F)));
    StoreInteger<To>(RoundToWhole(x, mode), overflow, out);
  });
  return hn::AllTrue(d, in_range);
}

template <DType From, DType To>
bool IntegerToInteger(const MapArgs& args) {
  const Overflow overflow = args.overflow;
  Map<kWidth, Word<To>, Word<From> >(args, [&](Word<To>* out, const Word<From>* in) HWY_ATTR {
    Ints x = LoadInteger(in);
    if constexpr (From == DType::kBool) x = hn::Min(x, hn::Set(I32(), 1));
    StoreInteger<To>(x, overflow, out);
  });
  return From != DType::kU32 || overflow == Overflow::kNatural;
}

// The processor rounds to nearest even. For another mode, every value must be exact.
template <DType From>
bool IntegerToFloat(const MapArgs& args) {
  const I32 d;
  Ints lowest = hn::Zero(d);
  Ints highest = hn::Zero(d);
  Map<kWidth, float, Word<From> >(args, [&](float* out, const Word<From>* in) HWY_ATTR {
    Ints x = LoadInteger(in);
    if constexpr (From == DType::kBool) x = hn::Min(x, hn::Set(d, 1));
    lowest = hn::Min(lowest, x);
    highest = hn::Max(highest, x);
    hn::StoreU(hn::ConvertTo(F32(), x), F32(), out);
  });
  if (From == DType::kU32 && !hn::AllTrue(d, hn::Eq(lowest, hn::Zero(d)))) return false;
  return args.rounding == Rounding::kNearestEven ||
         hn::AllFalse(d, hn::Or(hn::Lt(lowest, hn::Set(d, -(1 << 24))),
                                hn::Gt(highest, hn::Set(d, 1 << 24))));
}

bool WidenToI64(const MapArgs& args) {
  Map<kLanes<int64_t>, int64_t, int32_t>(args, [](int64_t* out, const int32_t* in) HWY_ATTR {
    const hn::ScalableTag<int64_t> d;
    hn::StoreU(hn::PromoteTo(d, hn::LoadU(hn::Rebind<int32_t, decltype(d)>(), in)), d, out);
  });
  return true;
}

bool NarrowFromI64(const MapArgs& args) {
  const hn::ScalableTag<int64_t> d;
  const hn::Rebind<uint32_t, U64> narrow;
  const bool saturates = args.overflow == Overflow::kSaturate;
  Map<kLanes<int64_t>, uint32_t, int64_t>(args, [&](uint32_t* out, const int64_t* in) HWY_ATTR {
    auto x = hn::LoadU(d, in);
    if (saturates) x = hn::Min(hn::Max(x, hn::Set(d, INT32_MIN)), hn::Set(d, INT32_MAX));
    hn::StoreU(hn::TruncateTo(narrow, hn::BitCast(U64(), x)), narrow, out);
  });
  return true;
}

bool WidenToF64(const MapArgs& args) {
  const Overflow overflow = args.overflow;
  Map<kLanes<double>, double, float>(args, [&](double* out, const float* in) HWY_ATTR {
    const auto x = hn::PromoteTo(F64(), hn::LoadU(HalfF32(), in));
    hn::StoreU(Widened(F64(), x, overflow), F64(), out);
  });
  return true;
}

bool NarrowFromF64(const MapArgs& args) {
  if (args.rounding != Rounding::kNearestEven || args.overflow != Overflow::kNatural) return false;
  Map<kLanes<double>, float, double>(args, [](float* out, const double* in) HWY_ATTR {
    hn::StoreU(Canonical(hn::DemoteTo(HalfF32(), hn::LoadU(F64(), in))), HalfF32(), out);
  });
  return true;
}

// `To` holds every value of `From`, and none of those is infinite, so no option matters.
template <DType From, DType To>
bool WidenByTable(const MapArgs& args) {
  static const auto kTable = [] {
    std::array<uint32_t, 256> table{};
    for (Bits byte = 0; byte < table.size(); ++byte) {
      table[byte] = static_cast<uint32_t>(Round(Decode(From, byte & AllOnes(From)), To));
    }
    return table;
  }();
  Map<kWidth, uint32_t, uint8_t>(args, [](uint32_t* out, const uint8_t* in) HWY_ATTR {
    for (int64_t i = 0; i < kWidth; ++i) out[i] = kTable[in[i]];
  });
  return true;
}

template <DType To, DType... From>
void InstallTables(Kernels& kernels) {
  ((kernels.cast[From][To] = WidenByTable<From, To>), ...);
}

template <DType... Narrow>
void InstallNarrowFloats(Kernels& kernels) {
  ((kernels.cast[Narrow][DType::kF32] = WidenFloat<Narrow>), ...);
  ((kernels.cast[DType::kF32][Narrow] = NarrowFloat<Narrow>), ...);
}

template <DType... From>
void InstallFromIntegers(Kernels& kernels) {
  ((kernels.cast[From][DType::kF32] = IntegerToFloat<From>), ...);
  ((kernels.cast[From][DType::kI32] = IntegerToInteger<From, DType::kI32>), ...);
}

template <DType... To>
void InstallToIntegers(Kernels& kernels) {
  ((kernels.cast[DType::kF32][To] = FloatToInteger<To>), ...);
  ((kernels.cast[DType::kI32][To] = IntegerToInteger<DType::kI32, To>), ...);
}

void Install(Kernels& kernels) {
  using enum DType;
  InstallNarrowFloats<kF8E4M3, kF8E5M2, kF16, kBF16>(kernels);
  InstallFromIntegers<kBool, kI8, kU8, kI16, kU16, kI32, kU32>(kernels);
  InstallToIntegers<kI8, kU8, kI16, kU16, kI32, kU32>(kernels);
  InstallTables<kF32, kI4, kU4, kF4E2M1, kF8E8M0>(kernels);
  InstallTables<kI32, kI4, kU4>(kernels);
  for (const DType wide : {kIndex, kI64}) {
    kernels.cast[kI32][wide] = WidenToI64;
    kernels.cast[wide][kI32] = NarrowFromI64;
  }
  kernels.cast[kF32][kF64] = WidenToF64;
  kernels.cast[kF64][kF32] = NarrowFromF64;
}

#endif
}  // namespace
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace truetile::interp::simd {

HWY_EXPORT(Install);

void InstallCasts(int64_t target, Kernels& kernels) {
  ForTarget(HWY_DISPATCH_TABLE(Install), target)(kernels);
}

}  // namespace truetile::interp::simd
#endif
