// Lines of bf16, as 16-bit integers in a unit of each line's own. With 8 significant bits, nearly
// every element is a whole number of units. The others count as 0, and are listed as *leftovers*.
#if defined(TRUETILE_FIXED_PANEL_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUETILE_FIXED_PANEL_INL_H_
#undef TRUETILE_FIXED_PANEL_INL_H_
#else
#define TRUETILE_FIXED_PANEL_INL_H_
#endif

#include <hwy/highway.h>

#include <span>
#include <utility>

#include "interp/simd/matmul_rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

#if HWY_TARGET == HWY_AVX2
// For each mask of 8 lanes, the lanes that it lacks. Highway 1.0 has Compress, but GCC copies its
// table at each call.
inline constexpr auto kUnmaskedLanes = [] {
  std::array<std::array<uint8_t, 8>, 256> table{};
  for (unsigned mask = 0; mask < table.size(); ++mask) {
    for (uint8_t lane = 0, count = 0; lane < 8; ++lane) {
      if ((mask >> lane & 1) == 0) table[mask][count++] = lane;
    }
  }
  return table;
}();

// Stores the words that are not zero, and their tags. Gives their number, and may write more.
HWY_INLINE int64_t StoreNonzero(hn::Vec<I32> word, hn::Vec<I32> tag, int32_t* words,
                                int32_t* tags) {
  const I32 d;
  const unsigned empty =
      _mm256_movemask_ps(hn::BitCast(F32(), hn::VecFromMask(d, hn::Eq(word, hn::Zero(d)))).raw);
  const auto order = hn::IndicesFromVec(d, LoadInteger(kUnmaskedLanes[empty].data()));
  hn::StoreU(hn::TableLookupLanes(word, order), d, words);
  hn::StoreU(hn::TableLookupLanes(tag, order), d, tags);
  return kLanes<int32_t> - std::popcount(empty);
}

// The signs of 32 halves of lanes, with the two middle bytes swapped. InOrder swaps them back, for
// a vector of these at once.
HWY_INLINE int32_t SignsOfHalves(const VectorArray<hn::Vec<I32>, 2>& lanes) {
  return _mm256_movemask_epi8(_mm256_packs_epi16(lanes[0].raw, lanes[1].raw));
}

HWY_INLINE hn::Vec<I32> InOrder(hn::Vec<I32> signs) {
  alignas(16) static constexpr std::array<int32_t, 4> kMiddleBytesSwapped{0x03010200, 0x07050604,
                                                                          0x0B090A08, 0x0F0D0E0C};
  return hn::TableLookupBytes(signs, hn::LoadDup128(I32(), kMiddleBytesSwapped.data()));
}
#else  // the same for AVX-512, which has an instruction for each
HWY_INLINE int64_t StoreNonzero(hn::Vec<I32> word, hn::Vec<I32> tag, int32_t* words,
                                int32_t* tags) {
  const I32 d;
  const auto nonzero = hn::Ne(word, hn::Zero(d));
  hn::StoreU(hn::Compress(word, nonzero), d, words);
  hn::StoreU(hn::Compress(tag, nonzero), d, tags);
  return static_cast<int64_t>(hn::CountTrue(d, nonzero));
}

HWY_INLINE int32_t SignsOfHalves(const VectorArray<hn::Vec<I32>, 1>& lanes) {
  return static_cast<int32_t>(_mm512_movepi16_mask(lanes[0].raw));
}

HWY_INLINE hn::Vec<I32> InOrder(hn::Vec<I32> signs) { return signs; }
#endif

// Rows of x, or columns of y, side by side.
class FixedPanel {
 public:
  static constexpr int64_t kLines = 16;
  static constexpr int64_t kWidth = kLanes<int32_t>;  // the lines of a vector
  static constexpr int64_t kVectors = kLines / kWidth;
  // The products of this many steps of two lines add up to less than 2^31, in units.
  static constexpr int64_t kSegment = 32;

  // Two neighbouring elements of each line.
  using Step = std::array<int32_t, kLines>;

  // A *place* counts 16-bit elements from the start of the steps.
  static constexpr uint32_t PlaceOf(uint32_t line, uint32_t k) {
    return (((k / 2 * kLines) + line) * 2) + (k % 2);
  }
  static constexpr uint32_t LineAt(uint32_t place) { return place / 2 % kLines; }

  // There are whole segments. One more step lets a reader start within the last.
  FixedPanel(int64_t steps, Pool& pool)
      : steps_(steps),
        floats_(pool.Allocate((steps + 1) * int64_t{sizeof(Step)})),
        integers_(pool.Allocate((steps + 1) * int64_t{sizeof(Step)})),
        leftovers_(pool.Allocate((MostLeftovers() + kWidth) * 4)) {}

  std::span<Step> floats() const { return {floats_.data<Step>(), static_cast<size_t>(steps_)}; }
  const Step* integers() const { return integers_.data<Step>(); }
  // Their places.
  std::span<const uint32_t> leftovers() const { return {leftovers_.data<uint32_t>(), count_}; }
  const std::array<double, kLines>& unit() const { return unit_; }
  const Spreads<kLines>& spreads() const { return spreads_; }

  float At(uint32_t place) const {
    return std::bit_cast<float>(uint32_t{floats_.data<uint16_t>()[place]} << 16);
  }

  // Makes the rest from floats(). Gives false if there are too many leftovers, or for magnitudes
  // whose squares f32 may not hold.
  HWY_INLINE bool Split(Pool& pool) {
    if (!Measure()) return false;
    const Storage scratch = pool.Allocate(2 * (steps_ + kWidth) * 4);
    auto* const misfits = scratch.data<int32_t>();
    Convert(misfits);
    return ListLeftovers(misfits, misfits + steps_ + kWidth);
  }

 private:
  using Floats = hn::Vec<F32>;
  using Ints = hn::Vec<I32>;

  static constexpr float kSmallest = 0x1p-60F;

  // With more than one element in 16, a matmul in f64 is quicker. For many rows on AVX-512, it is
  // from one in 24.
  int64_t MostLeftovers() const { return steps_ * 2 * kLines / 16; }

  static HWY_INLINE Floats Earlier(Ints pairs) {
    return hn::BitCast(F32(), hn::ShiftLeft<16>(pairs));
  }

  static HWY_INLINE Floats Later(Ints pairs) {
    return hn::BitCast(F32(), hn::AndNot(hn::Set(I32(), 0xFFFF), pairs));
  }

  // The low 16 bits of each lane of both.
  static HWY_INLINE Ints Pair(Floats earlier, Floats later) {
    const hn::ScalableTag<int16_t> d;
    const Ints high = hn::ShiftLeft<16>(hn::BitCast(I32(), later));
    return hn::BitCast(I32(), hn::OddEven(hn::BitCast(d, high), hn::BitCast(d, earlier)));
  }

  // Of a single bit.
  static HWY_INLINE Ints Log2(Ints bit) {
    const Ints field = hn::ShiftRight<23>(hn::BitCast(I32(), hn::Abs(hn::ConvertTo(F32(), bit))));
    return hn::Sub(field, hn::Set(I32(), 127));
  }

  // A segment's squares add up to less than 2^31, in units, and so by Cauchy and Schwarz do the
  // products of two. Those of each quarter stay below 2^30, so that every element fits 16 bits.
  HWY_NOINLINE bool Measure() {
    const F32 d;
    const hn::ScalableTag<uint16_t> halves;
    VectorArray<Floats, kVectors> greatest;  // of what must be below 2^30
    VectorArray<Floats, kVectors> total;
    // Twice the least magnitude, less one. Zero wraps to the top, and so is ignored.
    VectorArray<hn::Vec<decltype(halves)>, kVectors> finest;
    for (int v = 0; v < kVectors; ++v) {
      greatest[v] = total[v] = hn::Zero(d);
      finest[v] = hn::Set(halves, UINT16_MAX);
    }
    const auto squares_of = [&](std::span<const Step, kSegment / 2> steps) HWY_ATTR {
      VectorArray<Floats, kVectors> earlier;
      VectorArray<Floats, kVectors> later;
      for (int v = 0; v < kVectors; ++v) earlier[v] = later[v] = hn::Zero(d);
#pragma GCC unroll 2
      for (const Step& step : steps) {
        for (int v = 0; v < kVectors; ++v) {
          const Ints pairs = hn::Load(I32(), &step[v * kWidth]);
          earlier[v] = hn::MulAdd(Earlier(pairs), Earlier(pairs), earlier[v]);
          later[v] = hn::MulAdd(Later(pairs), Later(pairs), later[v]);
          const auto bits = hn::BitCast(halves, pairs);
          finest[v] = hn::Min(finest[v], hn::Sub(hn::Add(bits, bits), hn::Set(halves, 1)));
        }
      }
      for (int v = 0; v < kVectors; ++v) {
        greatest[v] = hn::Max(greatest[v], hn::Max(earlier[v], later[v]));
        earlier[v] = hn::Add(earlier[v], later[v]);
      }
      return earlier;
    };
    for (auto rest = floats(); !rest.empty(); rest = rest.subspan(kSegment)) {
      const auto first = squares_of(rest.first<kSegment / 2>());
      const auto second = squares_of(rest.subspan<kSegment / 2, kSegment / 2>());
      for (int v = 0; v < kVectors; ++v) {
        const Floats squares = hn::Add(first[v], second[v]);
        greatest[v] = hn::Max(greatest[v], hn::Mul(squares, hn::Set(d, 0.5F)));
        total[v] = hn::Add(total[v], squares);
      }
    }
    std::array<float, kLines> size;
    std::array<uint16_t, 2 * kLines> least;
    for (int v = 0; v < kVectors; ++v) {
      constexpr float kRoomForRounding = 1 + 0x1p-10F;
      const Floats length = hn::Mul(hn::Sqrt(greatest[v]), hn::Set(d, kRoomForRounding));
      const Floats power_below = hn::And(length, hn::BitCast(d, hn::Set(I32(), 0x7F800000)));
      const Floats unit = hn::Mul(power_below, hn::Set(d, 0x1p-14F));
      hn::StoreU(hn::Max(unit, hn::Set(d, kSmallest)), d, &float_unit_[v * kWidth]);
      hn::StoreU(hn::Sqrt(total[v]), d, &size[v * kWidth]);
      hn::StoreU(finest[v], halves, &least[2 * v * kWidth]);
    }
    bool suits = true;
    for (int64_t line = 0; line < kLines; ++line) {
      const uint32_t bits = (std::min(least[2 * line], least[(2 * line) + 1]) + 1U) << 15;
      suits &= std::isfinite(size[line]) && bits >= std::bit_cast<uint32_t>(kSmallest);
      unit_[line] = float_unit_[line];
      spreads_.Set(line, size[line], bits, 1U << 16);
    }
    return suits;
  }

  // Gives each step a word with a bit for each leftover, from SignsOfHalves.
  HWY_NOINLINE void Convert(int32_t* HWY_RESTRICT misfits) const {
    const F32 d;
    const hn::ScalableTag<int16_t> halves;
    // Adding this rounds to a whole number of units, and leaves it in the low bits.
    VectorArray<Floats, kVectors> shifter;
    for (int v = 0; v < kVectors; ++v)
      shifter[v] = hn::Mul(hn::LoadU(d, &float_unit_[v * kWidth]), hn::Set(d, 0x1.8p23F));
    Step* to = integers_.data<Step>();
    for (const Step& step : floats()) {
      VectorArray<Ints, kVectors> left_over;
#pragma GCC unroll 2
      for (int v = 0; v < kVectors; ++v) {
        const auto misfit = [&](Floats x) HWY_ATTR {
          const auto differs = hn::Ne(hn::Sub(hn::Add(x, shifter[v]), shifter[v]), x);
          return hn::BitCast(halves, hn::VecFromMask(d, differs));
        };
        const Ints pairs = hn::Load(I32(), &step[v * kWidth]);
        const Floats earlier = Earlier(pairs);
        const Floats later = Later(pairs);
        left_over[v] = hn::BitCast(I32(), hn::OddEven(misfit(later), misfit(earlier)));
        const Ints whole = Pair(hn::Add(earlier, shifter[v]), hn::Add(later, shifter[v]));
        hn::Store(hn::AndNot(left_over[v], whole), I32(), &(*to)[v * kWidth]);
      }
      *misfits++ = SignsOfHalves(left_over);
      ++to;
    }
  }

  // Each round takes the lowest bit of every word, and drops the words that are then empty. So no
  // branch depends on one word. `starts` is room for their first places.
  HWY_NOINLINE bool ListLeftovers(int32_t* words, int32_t* starts) {
    const I32 d;
    int64_t kept = 0;
    const auto keep = [&](Ints word, Ints start) HWY_ATTR {
      kept += StoreNonzero(word, start, words + kept, starts + kept);
    };
    Ints firsts = hn::Mul(hn::Iota(d, 0), hn::Set(d, 2 * kLines));
    for (int64_t step = 0, steps = steps_; step < steps; step += kWidth) {
      keep(InOrder(hn::Load(d, words + step)), firsts);
      firsts = hn::Add(firsts, hn::Set(d, kWidth * 2 * kLines));
    }
    for (count_ = 0; kept > 0;) {
      const int64_t count = std::exchange(kept, 0);
      int32_t* const places = leftovers_.data<int32_t>() + count_;
      count_ += count;
      if (std::cmp_greater(count_, MostLeftovers())) return false;
      hn::StoreU(hn::Zero(d), d, words + count);
      for (int64_t i = 0; i < count; i += kWidth) {
        const Ints word = hn::LoadU(d, words + i);
        const Ints start = hn::LoadU(d, starts + i);
        const Ints lowest = hn::And(word, hn::Neg(word));
        hn::StoreU(hn::Add(start, Log2(lowest)), d, places + i);
        keep(hn::Xor(word, lowest), start);
      }
    }
    return true;
  }

  int64_t steps_;
  Storage floats_;
  Storage integers_;
  Storage leftovers_;
  size_t count_ = 0;
  std::array<float, kLines> float_unit_{};
  std::array<double, kLines> unit_{};
  Spreads<kLines> spreads_{};
};

#endif
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
