// Sorting of short lines, and merging.

#include <bit>

#include "interp/simd/dispatch.h"
#include "interp/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "interp/simd/ordering.cc"
#include <hwy/foreach_target.h>
// These are read once for each target, so they follow foreach_target.h.
#include "interp/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
namespace {
#if HWY_TARGET == HWY_SCALAR
void Install(Kernels& /*kernels*/) {}
#else

HWY_INLINE void Prioritise(const KeyedLine line, int32_t* HWY_RESTRICT priorities) {
  for (int64_t i = 0; i < line.count; ++i) priorities[i] = Priority(line.keys[i], line.ascending);
}

HWY_INLINE bool AreInOrder(const int32_t* priorities, int64_t count) {
  uint32_t rises = 0;
  for (int64_t i = 1; i < count; ++i) rises |= priorities[i] > priorities[i - 1] ? 1 : 0;
  return rises == 0;
}

// Padding and masked scores make lines that are in order already.
HWY_INLINE bool CopyIfInOrder(const KeyedLine& line, const int32_t* priorities) {
  if (!AreInOrder(priorities, line.count)) return false;
  std::copy_n(line.keys, line.count, line.out_keys);
  std::copy_n(line.indices, line.count, line.out_indices);
  return true;
}

// Counts, for each key, the keys that come before it.
HWY_INLINE void Rank(const int32_t* keys, int64_t count, int32_t* ranks) {
  const I32 d;
  const auto one = hn::Set(d, 1);
  for (int64_t first = 0; first < count; first += kLanes<int32_t>) {
    const int64_t last = std::min(first + kLanes<int32_t>, count);
    const auto mine = hn::LoadU(d, keys + first);
    auto rank = hn::Zero(d);
    // An earlier key also comes first on a tie. No key is the lowest integer, so this cannot wrap.
    const auto just_below = hn::Sub(mine, one);
    const auto count_if_above = [&](int64_t other, hn::Vec<I32> bar) HWY_ATTR {
      rank = hn::Sub(rank, hn::VecFromMask(d, hn::Gt(hn::Set(d, keys[other]), bar)));
    };
#pragma GCC unroll 4
    for (int64_t other = 0; other < first; ++other) count_if_above(other, just_below);
    for (int64_t other = first; other < last; ++other) {
      const auto is_later = hn::Gt(hn::Iota(d, 0), hn::Set(d, static_cast<int32_t>(other - first)));
      count_if_above(other, hn::Add(mine, hn::VecFromMask(d, is_later)));
    }
#pragma GCC unroll 4
    for (int64_t other = last; other < count; ++other) count_if_above(other, mine);
    hn::StoreU(rank, d, ranks + first);
  }
}

void Sort(const KeyedLine& line) {
  std::array<int32_t, kMaxRanked> priorities;
  std::array<int32_t, kMaxRanked> ranks;
  // Rank loads whole vectors.
  if (line.count % kLanes<int32_t> != 0) priorities.fill(0);
  Prioritise(line, priorities.data());
  if (CopyIfInOrder(line, priorities.data())) return;
  Rank(priorities.data(), line.count, ranks.data());
  MoveToRanks(line, ranks.data());
}

// The rest is Batcher's bitonic merge. Its keys are doubles, since few targets have a minimum of
// 64-bit integers.
constexpr int64_t kShortestRun = 4;
using KeyTag = hn::CappedTag<double, kShortestRun>;
using Keys = hn::Vec<KeyTag>;
constexpr int64_t kKeys = hn::MaxLanes(KeyTag());

HWY_INLINE void Order(Keys& high, Keys& low) {
  const Keys greater = hn::Max(high, low);
  low = hn::Min(high, low);
  high = greater;
}

// Sorts each of two bitonic vectors. Their lanes are shuffled together, so that no lane is idle.
HWY_INLINE void SortLanes(Keys& a, Keys& b) {
  const KeyTag d;
  const auto order_halves = [&]() HWY_ATTR {
    Keys firsts = hn::ConcatLowerLower(d, b, a);
    Keys seconds = hn::ConcatUpperUpper(d, b, a);
    Order(firsts, seconds);
    a = hn::ConcatLowerLower(d, seconds, firsts);
    b = hn::ConcatUpperUpper(d, seconds, firsts);
  };
  if constexpr (kKeys > 2) order_halves();
  Keys evens = hn::InterleaveLower(d, a, b);
  Keys odds = hn::InterleaveUpper(d, a, b);
  Order(evens, odds);
  a = hn::InterleaveLower(d, evens, odds);
  b = hn::InterleaveUpper(d, evens, odds);
}

// The stages that order `Count` vectors, which are `step` keys apart, in registers.
template <int Count, bool EndsWithLanes>
HWY_INLINE void OrderVectors(double* keys, int64_t step) {
  const KeyTag d;
  VectorArray<Keys, Count> v;
#pragma GCC unroll 8
  for (int i = 0; i < Count; ++i) v[i] = hn::Load(d, keys + (i * step));
#pragma GCC unroll 3
  for (int distance = Count / 2; distance > 0; distance /= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) {
      if ((i & distance) == 0) Order(v[i], v[i | distance]);
    }
  }
#pragma GCC unroll 4
  for (int i = 0; EndsWithLanes && i < Count; i += 2) SortLanes(v[i], v[i + 1]);
#pragma GCC unroll 8
  for (int i = 0; i < Count; ++i) hn::Store(v[i], d, keys + (i * step));
}

template <int Count>
HWY_INLINE void SortBitonicVectors(double* keys, int64_t count) {
  for (int64_t i = 0; i < count; i += Count * kKeys) OrderVectors<Count, true>(keys + i, kKeys);
}

// Sorts each bitonic run. Where a run is one vector, a pair of them is already in order.
void SortBitonic(double* keys, int64_t run, int64_t count) {
  for (; run > 8 * kKeys; run /= 4) {
    for (int64_t first = 0; first < count; first += run) {
      for (int64_t i = 0; i < run / 4; i += kKeys)
        OrderVectors<4, false>(keys + first + i, run / 4);
    }
  }
  if (run == 8 * kKeys) return SortBitonicVectors<8>(keys, count);
  run == 4 * kKeys ? SortBitonicVectors<4>(keys, count) : SortBitonicVectors<2>(keys, count);
}

// Both lengths are powers of two.
void MergeRuns(double* keys, int64_t run, int64_t count) {
  const KeyTag d;
  for (; run < count; run *= 2) {
    for (double* pair = keys; pair < keys + count; pair += 2 * run) {
      for (int64_t front = 0, back = (2 * run) - kKeys; front < run;
           front += kKeys, back -= kKeys) {
        Keys high = hn::Load(d, pair + front);
        Keys low = hn::Reverse(d, hn::Load(d, pair + back));
        Order(high, low);
        hn::Store(high, d, pair + front);
        hn::Store(hn::Reverse(d, low), d, pair + back);
      }
    }
    SortBitonic(keys, run, count);
  }
}

bool Merge(const KeyedLine& line, const Dims& lengths, Pool& pool) {
  const auto padded = [](int64_t count) {
    return static_cast<int64_t>(std::bit_ceil<uint64_t>(count));
  };
  const int64_t run = padded(std::max(std::ranges::max(lengths), kShortestRun));
  const int64_t total = run * padded(lengths.rank());
  const Storage storage = pool.Allocate((total * 8) + (line.count * 4));
  uint64_t* HWY_RESTRICT const packed = storage.data<uint64_t>();
  auto* const priorities = reinterpret_cast<int32_t*>(storage.data<uint64_t>() + total);
  Prioritise(line, priorities);
  if (CopyIfInOrder(line, priorities)) return true;
  uint64_t* list = packed;
  for (uint32_t first = 0; const int64_t length : lengths) {
    const int32_t* const own = priorities + first;
    if (!AreInOrder(own, length)) return false;
    for (int64_t i = 0; i < length; ++i) list[i] = Pack(own[i], first++);
    list = std::fill_n(list + length, run - length, kBelowAll);
  }
  std::fill(list, packed + total, kBelowAll);
  MergeRuns(reinterpret_cast<double*>(packed), run, total);
  MoveInOrder(line, packed);
  return true;
}

void Install(Kernels& kernels) {
  kernels.sort = Sort;
  kernels.merge = Merge;
}

#endif
}  // namespace
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace truetile::interp::simd {

HWY_EXPORT(Install);

void InstallOrdering(int64_t target, Kernels& kernels) {
  ForTarget(HWY_DISPATCH_TABLE(Install), target)(kernels);
}

}  // namespace truetile::interp::simd
#endif
