// Reads integers of any dtype in a tight loop.
#pragma once

#include "semantics/tensor_ref.h"

namespace truetile::interp {

// Calls `visit(read)`, where `read(address)` gives an int64_t. The upper half of u64 is negative.
template <class Visit>
void WithIntegerReader(DType dtype, Visit&& visit) {
  WithWord(ByteSize(dtype), [&]<class Word>(Word /*unused*/) {
    const uint64_t ones = AllOnes(dtype);
    const uint64_t sign = IsSigned(dtype) ? SignBit(dtype) : 0;
    visit([ones, sign](const std::byte* address) {
      return static_cast<int64_t>(((*reinterpret_cast<const Word*>(address) & ones) ^ sign) - sign);
    });
  });
}

}  // namespace truetile::interp
