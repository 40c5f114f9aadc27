// Dense tensors for tests, and contents that are hard to compute with.
#pragma once

#include <vector>

#include "semantics/tensor_ref.h"
#include "tests/semantics/random.h"

namespace truetile::test {

class Array {
 public:
  Array(DType dtype, const Dims& shape);

  template <class Element>
  static Array Of(DType dtype, const Dims& shape, Element element) {
    Array array(dtype, shape);
    ForEachIndex(shape, [&](const Dims& at) { array.Set(at, element(at)); });
    return array;
  }

  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  void* data() { return bytes_.data(); }
  Bits Get(const Dims& at) const { return LoadBits(&bytes_[Offset(at)], dtype_); }
  void Set(const Dims& at, Bits bits) { StoreBits(&bytes_[Offset(at)], dtype_, bits); }

  friend bool operator==(const Array&, const Array&) = default;

 private:
  int64_t Offset(const Dims& at) const;

  DType dtype_;
  Dims shape_;
  std::vector<std::byte> bytes_;
};

// Names the first element that differs; empty if none does.
std::string Difference(const Array& actual, const Array& expected);

std::vector<DType> AllDTypes();

Array RandomArray(Random& random, DType dtype, const Dims& shape);

}  // namespace truetile::test
