// A line of f32 keys with their 32-bit indices, as sorts and merges take it.
#pragma once

#include <cstdint>
#include <utility>

namespace truetile::interp::simd {

// An integer that is greater for the key that comes first. It is never the lowest integer.
inline int32_t Priority(uint32_t f32_bits, bool ascending) {
  constexpr int32_t kInfinity = 0x7F800000;
  const auto magnitude = static_cast<int32_t>(f32_bits & 0x7FFFFFFF);
  const int32_t number = (f32_bits >> 31) != 0 ? -magnitude : magnitude;
  const int32_t key = magnitude > kInfinity ? kInfinity + 1 : number;
  const int32_t flip = ascending ? -1 : 0;  // without a branch, so that loops vectorise
  return (key ^ flip) - flip;
}

inline constexpr int kPositionBits = 22;
// A longer line must heed interrupts as it goes.
inline constexpr int64_t kLongestLine = 1 << kPositionBits;
// With this bit, packed keys are also normal doubles, in the same order.
inline constexpr uint64_t kBelowAll = uint64_t{1} << 61;

// A key's priority above its position, so that of equal keys the earlier is greater.
inline uint64_t Pack(int32_t priority, uint32_t position) {
  const uint64_t rising = static_cast<uint32_t>(priority) ^ 0x80000000U;
  return kBelowAll | (rising << kPositionBits) | (position ^ (kLongestLine - 1));
}

inline uint32_t Position(uint64_t packed) { return ~packed & (kLongestLine - 1); }

struct KeyedLine {
  const uint32_t* keys;
  const uint32_t* indices;
  uint32_t* out_keys;
  uint32_t* out_indices;
  int64_t count;
  bool ascending;
};

// `ends(i)` gives where the ith pair to move is, and where it goes. The line is a copy, which no
// store can change, so it stays in registers.
template <class Ends>
void MoveEach(const KeyedLine line, Ends ends) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < line.count; ++i) {
    const auto [from, to] = ends(i);
    const uint32_t key = line.keys[from];
    const uint32_t index = line.indices[from];
    line.out_keys[to] = key;
    line.out_indices[to] = index;
  }
}

inline void MoveToRanks(const KeyedLine& line, const int32_t* ranks) {
  MoveEach(line, [ranks](int64_t i) { return std::pair(i, ranks[i]); });
}

inline void MoveInOrder(const KeyedLine& line, const uint64_t* packed) {
  MoveEach(line, [packed](int64_t i) { return std::pair(Position(packed[i]), i); });
}

}  // namespace truetile::interp::simd
