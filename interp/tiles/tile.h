// The values that a running kernel holds.
#pragma once

#include <cstdint>

#include "interp/tiles/pool.h"
#include "semantics/tensor_ref.h"

namespace truetile::interp {

// Where an undefined element came from: the number of an op, counting from 1. Where two meet, the
// greater is kept.
using Origin = uint32_t;
inline constexpr Origin kDefined = 0;
inline constexpr DType kOriginDType = DType::kU32;

// The number of a register, which holds one value.
using Reg = uint32_t;

inline constexpr Dims kNoAxes;

struct Scalar {
  Bits bits = 0;
  Origin origin = kDefined;
};

// Strided elements. Without storage, they are borrowed from memory that outlives the plane and
// does not change under it.
struct Plane : TensorRef {
  Storage storage;

  static Plane Borrow(const TensorRef& elements) { return {elements, {}}; }
  static Plane New(DType dtype, const Dims& shape, Pool& pool) {
    Storage storage = pool.Allocate(shape.Count() * ByteSize(dtype));
    return {Dense(storage.data(), dtype, shape), std::move(storage)};
  }

  // Unlike an assignment, it makes no temporary, whose copies would cost more than a small op.
  void Point(const TensorRef& elements, Storage owner) {
    static_cast<TensorRef&>(*this) = elements;
    storage = std::move(owner);
  }

  explicit operator bool() const { return data != nullptr; }
  void Reset() {
    data = nullptr;
    storage.Reset();
  }
};

struct Tile {
  Plane values;  // an undefined element holds zero bits
  // The Origin of each element; absent when all are defined. It has a stride of 0 along each axis
  // where it does not vary, so padded rows cost one word each.
  Plane origins;

  void Reset() {
    values.Reset();
    origins.Reset();
  }
};

}  // namespace truetile::interp
