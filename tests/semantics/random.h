// Seeded choices that are the same with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace truetile::test {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  // SplitMix64.
  uint64_t Word() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }
  int64_t Below(int64_t limit) { return static_cast<int64_t>(Word() % limit); }
  int64_t Between(int64_t least, int64_t most) { return least + Below(most - least + 1); }
  bool OneIn(int64_t odds) { return Below(odds) == 0; }

  template <class Items>
  auto Pick(const Items& items) {
    return *std::next(std::begin(items), Below(std::ssize(items)));
  }
  template <class Item>
  Item Pick(std::initializer_list<Item> items) {
    return Pick<std::initializer_list<Item>>(items);
  }

 private:
  uint64_t state_;
};

}  // namespace truetile::test
