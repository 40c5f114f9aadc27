// A window on elements that someone else owns.
#pragma once

#include <bit>
#include <cstddef>
#include <cstring>

#include "semantics/dims.h"
#include "semantics/dtype.h"

namespace truetile {

static_assert(std::endian::native == std::endian::little);

// Calls `visit` with a zero of the unsigned type that has `size` bytes.
template <class Visit>
decltype(auto) WithWord(int64_t size, Visit&& visit) {
  switch (size) {
    case 1:
      return visit(uint8_t{});
    case 2:
      return visit(uint16_t{});
    case 4:
      return visit(uint32_t{});
    default:
      return visit(uint64_t{});
  }
}

inline Bits LoadBits(const std::byte* address, DType type) {
  return WithWord(ByteSize(type), [address, type](auto word) -> Bits {
    std::memcpy(&word, address, sizeof word);
    return sizeof word == 1 ? word & AllOnes(type) : word;
  });
}

inline void StoreBits(std::byte* address, DType type, Bits bits) {
  WithWord(ByteSize(type),
           [address, bits](auto word) { std::memcpy(address, &bits, sizeof word); });
}

// A scalar is a TensorRef of rank 0.
struct TensorRef {
  std::byte* data = nullptr;
  DType dtype = DType::kBool;
  Dims shape;
  Dims strides;  // in bytes; 0 repeats an element

  static TensorRef Dense(void* data, DType dtype, const Dims& shape) {
    return {static_cast<std::byte*>(data), dtype, shape, DenseStrides(shape, ByteSize(dtype))};
  }

  int rank() const { return shape.rank(); }
  std::byte* Address(const Dims& at) const {
    int64_t offset = 0;
    for (int axis = 0; axis < rank(); ++axis) offset += at[axis] * strides[axis];
    return data + offset;
  }
  Bits Get(const Dims& at) const { return LoadBits(Address(at), dtype); }
  void Set(const Dims& at, Bits bits) const { StoreBits(Address(at), dtype, bits); }

  // The part with these extents that starts at `offsets`. An empty part may start anywhere.
  TensorRef Box(const Dims& offsets, const Dims& extents) const {
    return {extents.Count() == 0 ? data : Address(offsets), dtype, extents, strides};
  }
};

}  // namespace truetile
