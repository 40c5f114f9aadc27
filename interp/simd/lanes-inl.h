// Loads, stores and small helpers that the vector kernels share.
#if defined(TRUETILE_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_LANES_INL_H_
#undef TRUETILE_LANES_INL_H_
#else
#define TRUETILE_LANES_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "interp/simd/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// std::array's constructor is compiled for the baseline, where a NEON vector's cannot be inlined.
template <class V, size_t N>
class VectorArray {
 public:
  HWY_INLINE VectorArray() {}

  HWY_INLINE V& operator[](size_t i) { return items_[i]; }
  HWY_INLINE const V& operator[](size_t i) const { return items_[i]; }
  HWY_INLINE V* begin() { return items_; }
  HWY_INLINE V* end() { return items_ + N; }
  static constexpr size_t size() { return N; }

 private:
  V items_[N];
};

#if HWY_TARGET != HWY_SCALAR

using F32 = hn::ScalableTag<float>;
using F64 = hn::ScalableTag<double>;
using I32 = hn::ScalableTag<int32_t>;
using U32 = hn::ScalableTag<uint32_t>;
using U64 = hn::ScalableTag<uint64_t>;
using HalfF32 = hn::Rebind<float, F64>;

// Only targets whose vectors have a fixed size are built.
template <class T>
inline constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

// How the elements of a dtype are held in memory.
template <DType Type>
using Word = std::conditional_t<IsSigned(Type), hwy::SignedFromSize<ByteSize(Type)>,
                                hwy::UnsignedFromSize<ByteSize(Type)>>;

template <class V>
HWY_INLINE V Canonical(V x) {
  const hn::DFromV<V> d;
  return hn::IfThenElse(hn::Eq(x, x), x,
                        hn::Set(d, std::numeric_limits<hn::TFromV<V>>::quiet_NaN()));
}

// Loads one vector of 32-bit lanes from integers of at most 32 bits.
template <class T>
HWY_INLINE hn::Vec<I32> LoadInteger(const T* from) {
  if constexpr (sizeof(T) == 4) {
    return hn::LoadU(I32(), reinterpret_cast<const int32_t*>(from));
  } else {
    return hn::PromoteTo(I32(), hn::LoadU(hn::Rebind<T, I32>(), from));
  }
}

// Stores the low bits of each lane.
template <class T, class V>
HWY_INLINE void StoreLowBits(V x, T* to) {
  using Unsigned = hwy::MakeUnsigned<T>;
  const hn::Rebind<Unsigned, U32> d;
  if constexpr (sizeof(T) == 4) {
    hn::StoreU(hn::BitCast(d, x), d, reinterpret_cast<Unsigned*>(to));
  } else {
    hn::StoreU(hn::TruncateTo(d, hn::BitCast(U32(), x)), d, reinterpret_cast<Unsigned*>(to));
  }
}

// Loads one vector of f32 from a float dtype of at most 32 bits. NaN stays NaN.
template <DType Type>
HWY_INLINE hn::Vec<F32> LoadFloat(const Word<Type>* from) {
  constexpr FloatFormat kFormat = Format(Type);
  const I32 d;
  const auto bits = LoadInteger(from);
  const auto aligned = hn::ShiftLeft<32 - Info(Type).bits>(bits);
  if constexpr (kFormat.min_exponent == Format(DType::kF32).min_exponent) {
    return hn::BitCast(F32(), aligned);
  } else {
    constexpr int kFirstNormal = 1 << kFormat.fraction_bits;
    constexpr int kRebias = (kFormat.min_exponent + 126) << 23;
    constexpr float kUnit = 1.0F / (1 << (kFormat.fraction_bits - kFormat.min_exponent));
    const auto magnitude = hn::And(bits, hn::Set(d, SignBit(Type) - 1));
    auto wide = hn::Add(hn::ShiftLeft<23 - kFormat.fraction_bits>(magnitude), hn::Set(d, kRebias));
    const auto subnormal = hn::Mul(hn::ConvertTo(F32(), magnitude), hn::Set(F32(), kUnit));
    wide = hn::IfThenElse(hn::Lt(magnitude, hn::Set(d, kFirstNormal)), hn::BitCast(d, subnormal),
                          wide);
    wide = hn::IfThenElse(hn::Gt(magnitude, hn::Set(d, kFormat.largest)),
                          hn::Or(wide, hn::Set(d, 0x7F800000)), wide);
    return hn::BitCast(F32(), hn::Or(wide, hn::And(aligned, hn::SignBit(d))));
  }
}

// Masks make a short copy one instruction, and leave no small stores for a wide load to wait on.
template <class T, int64_t Lanes>
inline constexpr bool kCopiesWithMask = !HWY_MEM_OPS_MIGHT_FAULT && Lanes <= kLanes<T>;

// `count` elements to read as `Lanes`: the originals if there are enough, or else a copy that is
// padded with `padding`.
template <class T, int64_t Lanes>
class Padded {
 public:
  HWY_INLINE const T* Of(const T* from, int64_t count, T padding = {}) {
    if (HWY_LIKELY(count >= Lanes)) return from;
    if constexpr (kCopiesWithMask<T, Lanes>) {
      const hn::CappedTag<T, Lanes> d;
      const auto mask = hn::FirstN(d, count);
      const auto filler = hn::Set(d, padding);
      // With nothing to copy, this need not wait for a store to `from`.
      hn::StoreU(count > 0 ? hn::IfThenElse(mask, hn::MaskedLoad(mask, d, from), filler) : filler,
                 d, copy_.data());
    } else {
      copy_.fill(padding);
      if (count > 0) std::memcpy(copy_.data(), from, count * sizeof(T));
    }
    return copy_.data();
  }

 private:
  std::array<T, Lanes> copy_;
};

// `count` is below `Lanes`, and not negative.
template <class T, size_t Lanes>
HWY_INLINE void CopyFirst(const std::array<T, Lanes>& lanes, int64_t count, T* to) {
  if (count == 1) {
    *to = lanes[0];
  } else if constexpr (kCopiesWithMask<T, Lanes>) {
    const hn::CappedTag<T, Lanes> d;
    hn::BlendedStore(hn::LoadU(d, lanes.data()), hn::FirstN(d, count), d, to);
  } else {
    std::memcpy(to, lanes.data(), count * sizeof(T));
  }
}

// Stores the first `count` lanes, or all if there are that many.
template <class D>
HWY_INLINE void StoreUpTo(hn::Vec<D> x, D d, hn::TFromD<D>* to, int64_t count) {
  std::array<hn::TFromD<D>, hn::MaxLanes(D())> lanes;
  if (HWY_LIKELY(count >= std::ssize(lanes))) return hn::StoreU(x, d, to);
  hn::StoreU(x, d, lanes.data());
  CopyFirst(lanes, count, to);
}

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
