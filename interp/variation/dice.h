// Small random choices that are the same on every machine, which <random> does not promise.
#pragma once

#include <cstdint>

namespace truetile::interp {

// SplitMix64.
class Dice {
 public:
  Dice(uint64_t seed, uint64_t purpose) : state_(seed) { state_ = Next() + purpose; }

  uint64_t Next() {
    uint64_t x = state_ += 0x9E3779B97F4A7C15;
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return x ^ (x >> 31);
  }
  int64_t Below(int64_t limit) { return static_cast<int64_t>(Next() % limit); }
  bool Flip() { return Below(2) == 0; }

 private:
  uint64_t state_;
};

// A hash that is cheap in vector lanes. Its high bits are the good ones.
constexpr uint32_t Scramble(uint32_t x, uint32_t key) {
  x = (x ^ key) * 0x9E3779B1U;
  return (x ^ (x >> 15)) * 0x85EBCA77U;
}

}  // namespace truetile::interp
