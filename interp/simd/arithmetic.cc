// Elementwise arithmetic, comparison and selection.

#include "interp/simd/dispatch.h"
#include "interp/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "interp/simd/arithmetic.cc"
#include <hwy/foreach_target.h>
// These are read once for each target, so they follow foreach_target.h.
#include "interp/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
namespace {
#if HWY_TARGET == HWY_SCALAR
void Install(Kernels& /*kernels*/) {}
#else

template <MapOp Which, class V>
HWY_INLINE V Combine(V a, V b) {
  if constexpr (Which == MapOp::kAdd) return hn::Add(a, b);
  if constexpr (Which == MapOp::kSub) return hn::Sub(a, b);
  if constexpr (Which == MapOp::kMul) return hn::Mul(a, b);
  if constexpr (Which == MapOp::kDiv) return hn::Div(a, b);
  if constexpr (Which == MapOp::kAnd) return hn::And(a, b);
  if constexpr (Which == MapOp::kOr) return hn::Or(a, b);
  if constexpr (Which == MapOp::kXor) return hn::Xor(a, b);
  if constexpr (Which == MapOp::kMax || Which == MapOp::kMin) {
    const V chosen = Which == MapOp::kMax ? hn::Max(a, b) : hn::Min(a, b);
    if constexpr (hwy::IsFloat<hn::TFromV<V> >()) {
      // Targets differ on zeros and NaN. Equal numbers differ at most in the sign of zero.
      const V of_equal = Which == MapOp::kMax ? hn::And(a, b) : hn::Or(a, b);
      return hn::IfThenElse(hn::And(hn::Eq(a, a), hn::Eq(b, b)),
                            hn::IfThenElse(hn::Eq(a, b), of_equal, chosen), hn::Add(a, b));
    }
    return chosen;
  }
}

template <MapOp Which, class T>
bool Binary(const MapArgs& args) {
  Map<kLanes<T>, T, T, T>(args, [](T* out, const T* a, const T* b) HWY_ATTR {
    const hn::ScalableTag<T> d;
    auto result = Combine<Which>(hn::LoadU(d, a), hn::LoadU(d, b));
    if constexpr (hwy::IsFloat<T>()) result = Canonical(result);
    hn::StoreU(result, d, out);
  });
  return true;
}

#if HWY_NATIVE_FMA
bool MultiplyAndAdd(const MapArgs& args) {
  Map<kLanes<float>, float, float, float, float>(args, [](float* out, const float* a,
                                                          const float* b, const float* c) HWY_ATTR {
    const F32 d;
    hn::StoreU(Canonical(hn::MulAdd(hn::LoadU(d, a), hn::LoadU(d, b), hn::LoadU(d, c))), d, out);
  });
  return true;
}

// The remainder is exact if the whole quotient is. Dividing can only round that up to the next.
template <MapOp Which, class T>
bool Remainders(const MapArgs& args) {
  const hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  return MapMostLanes<Which>(args, d, [d](V a, V b) HWY_ATTR {
    const V times = hn::Floor(hn::Abs(hn::Div(a, b)));
    const V first = hn::NegMulAdd(times, hn::Abs(b), hn::Abs(a));
    const V second = hn::NegMulAdd(hn::Sub(times, hn::Set(d, 1)), hn::Abs(b), hn::Abs(a));
    V rest = hn::CopySign(hn::IfThenElse(hn::Lt(first, hn::Zero(d)), second, first), a);
    if constexpr (Which == MapOp::kRemFloor) {
      const V signed_as_b = hn::CopySign(rest, b);
      rest = hn::IfThenElse(hn::Eq(rest, signed_as_b), signed_as_b, hn::Add(rest, b));
    }
    const V too_many = hn::Set(d, 1 / std::numeric_limits<T>::epsilon());
    return hn::IfThenElse(hn::Lt(times, too_many), rest, hn::NaN(d));
  });
}
#endif

template <MapOp Which, DType Type>
bool Unary(const MapArgs& args) {
  using T = hwy::SignedFromSize<ByteSize(Type)>;
  Map<kLanes<T>, T, T>(args, [](T* out, const T* in) HWY_ATTR {
    const hn::ScalableTag<T> d;
    auto x = hn::LoadU(d, in);
    if constexpr (Which == MapOp::kNot) {
      x = hn::Not(x);
    } else if constexpr (IsFloat(Type)) {
      x = Which == MapOp::kNeg ? hn::Xor(x, hn::SignBit(d)) : hn::AndNot(hn::SignBit(d), x);
    } else {
      const auto negated = hn::Sub(hn::Zero(d), x);
      x = Which == MapOp::kNeg ? negated : hn::Max(x, negated);
    }
    hn::StoreU(x, d, out);
  });
  return true;
}

template <MapOp Which, class T>
bool Shift(const MapArgs& args) {
  const hn::ScalableTag<T> d;
  auto too_far = hn::Zero(d);
  Map<kLanes<T>, T, T, T>(args, [&](T* out, const T* a, const T* b) HWY_ATTR {
    const auto amount = hn::And(hn::LoadU(d, b), hn::Set(d, 31));
    too_far = hn::Or(too_far, hn::Xor(amount, hn::LoadU(d, b)));
    const auto x = hn::LoadU(d, a);
    hn::StoreU(Which == MapOp::kShl ? hn::Shl(x, amount) : hn::Shr(x, amount), d, out);
  });
  return hn::AllTrue(d, hn::Eq(too_far, hn::Zero(d)));
}

template <class T>
bool CompareLanes(const MapArgs& args) {
  const hn::ScalableTag<T> d;
  const hn::RebindToUnsigned<decltype(d)> di;
  const hn::Rebind<uint8_t, decltype(d)> bytes;
  const auto among = [&](std::initializer_list<Predicate> predicates) HWY_ATTR {
    return hn::Set(di, static_cast<uint32_t>(std::ranges::count(predicates, args.predicate)));
  };
  const auto if_less = among({Predicate::kLt, Predicate::kLe, Predicate::kNe});
  const auto if_equal = among({Predicate::kLe, Predicate::kEq, Predicate::kGe});
  const auto if_greater = among({Predicate::kGt, Predicate::kGe, Predicate::kNe});
  const auto if_unordered = among({Predicate::kNe});
  Map<kLanes<T>, uint8_t, T, T>(args, [&](uint8_t* out, const T* lhs, const T* rhs) HWY_ATTR {
    const auto a = hn::LoadU(d, lhs);
    const auto b = hn::LoadU(d, rhs);
    auto result = hn::IfThenElse(hn::RebindMask(di, hn::Lt(a, b)), if_less, if_unordered);
    result = hn::IfThenElse(hn::RebindMask(di, hn::Eq(a, b)), if_equal, result);
    result = hn::IfThenElse(hn::RebindMask(di, hn::Gt(a, b)), if_greater, result);
    hn::StoreU(hn::TruncateTo(bytes, result), bytes, out);
  });
  return true;
}

template <class T>
bool SelectLanes(const MapArgs& args) {
  Map<kLanes<int32_t>, T, uint8_t, T, T>(
      args, [](T* out, const uint8_t* condition, const T* a, const T* b) HWY_ATTR {
        const auto is_false = hn::Eq(LoadInteger(condition), hn::Zero(I32()));
        StoreLowBits(hn::IfThenElse(is_false, LoadInteger(b), LoadInteger(a)), out);
      });
  return true;
}

template <class T, MapOp... Which>
void InstallBinary(Kernels& kernels, std::initializer_list<DType> types) {
  for (const DType type : types) ((kernels.map[Which][type] = Binary<Which, T>), ...);
}

template <DType Type, MapOp... Which>
void InstallUnary(Kernels& kernels, std::initializer_list<DType> types) {
  for (const DType type : types) ((kernels.map[Which][type] = Unary<Which, Type>), ...);
}

template <class T>
void InstallOrdered(Kernels& kernels, DType type) {
  InstallBinary<T, MapOp::kMax, MapOp::kMin>(kernels, {type});
  kernels.map[MapOp::kCompare][type] = CompareLanes<T>;
  if constexpr (!hwy::IsFloat<T>()) {
    kernels.map[MapOp::kShl][type] = Shift<MapOp::kShl, T>;
    kernels.map[MapOp::kShr][type] = Shift<MapOp::kShr, T>;
  }
}

void Install(Kernels& kernels) {
  using enum MapOp;
  using enum DType;
  InstallBinary<float, kAdd, kSub, kMul, kDiv>(kernels, {kF32});
#if HWY_NATIVE_FMA
  kernels.map[kFma][kF32] = MultiplyAndAdd;
  kernels.map[kRemFloor][kF32] = Remainders<kRemFloor, float>;
  kernels.map[kRemTrunc][kF32] = Remainders<kRemTrunc, float>;
  kernels.map[kRemFloor][kF64] = Remainders<kRemFloor, double>;
  kernels.map[kRemTrunc][kF64] = Remainders<kRemTrunc, double>;
#endif
  InstallBinary<double, kAdd, kSub, kMul, kDiv, kMax, kMin>(kernels, {kF64});
  InstallBinary<uint8_t, kAnd, kOr, kXor>(kernels, {kBool, kI8, kU8});
  InstallBinary<uint32_t, kAdd, kSub, kMul, kAnd, kOr, kXor>(kernels, {kI32, kU32});
  InstallBinary<int64_t, kAdd, kSub, kAnd, kOr, kXor>(kernels, {kIndex, kI64, kU64});
  InstallBinary<int64_t, kMax, kMin>(kernels, {kIndex, kI64});
  for (const DType type : {kIndex, kI64}) kernels.map[kCompare][type] = CompareLanes<int64_t>;
  kernels.map[kCompare][kU64] = CompareLanes<uint64_t>;
  kernels.map[kCompare][kF64] = CompareLanes<double>;
  InstallOrdered<float>(kernels, kF32);
  InstallOrdered<int32_t>(kernels, kI32);
  InstallOrdered<uint32_t>(kernels, kU32);
  InstallUnary<kF8E5M2, kNeg, kAbs>(kernels, {kF8E4M3, kF8E5M2});
  InstallUnary<kF16, kNeg, kAbs>(kernels, {kF16, kBF16});
  InstallUnary<kF32, kNeg, kAbs>(kernels, {kF32});
  InstallUnary<kF64, kNeg, kAbs>(kernels, {kF64});
  InstallUnary<kI32, kNeg, kNot>(kernels, {kI32, kU32});
  InstallUnary<kI32, kAbs>(kernels, {kI32});
  for (size_t i = 0; i < kDTypes.size(); ++i) {
    MapKernel& select = kernels.map[kSelect].entries[i];
    if (kDTypes[i].bits <= 8) select = SelectLanes<uint8_t>;
    if (kDTypes[i].bits == 16) select = SelectLanes<uint16_t>;
    if (kDTypes[i].bits == 32) select = SelectLanes<uint32_t>;
  }
}

#endif
}  // namespace
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace truetile::interp::simd {

HWY_EXPORT(Install);

void InstallArithmetic(int64_t target, Kernels& kernels) {
  ForTarget(HWY_DISPATCH_TABLE(Install), target)(kernels);
}

}  // namespace truetile::interp::simd
#endif
