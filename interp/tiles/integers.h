// Reads integers of any dtype in a tight loop.
#pragma once

#include "semantics/tensor_ref.h"

namespace truetile::interp {

// Gives the integer at an address as an int64_t, in which the upper half of u64 is negative.
template <class Word>
struct IntegerReader {
  static constexpr int64_t kSize = sizeof(Word);
  uint64_t ones;
  uint64_t sign;

  int64_t operator()(const std::byte* address) const {
    const uint64_t bits = *reinterpret_cast<const Word*>(address);
    return static_cast<int64_t>(kSize == 8 ? bits : ((bits & ones) ^ sign) - sign);
  }
};

template <class Visit>
void WithIntegerReader(DType dtype, Visit&& visit) {
  WithWord(ByteSize(dtype), [&]<class Word>(Word /*unused*/) {
    visit(IntegerReader<Word>{AllOnes(dtype), IsSigned(dtype) ? SignBit(dtype) : 0});
  });
}

}  // namespace truetile::interp
