// The types of IR values.
#pragma once

#include <cstdint>
#include <ostream>

#include "semantics/dims.h"
#include "semantics/dtype.h"

namespace truetile {

enum class TypeKind : uint8_t {
  kScalar,
  kTile,  // an immutable array whose shape is static
  kView,  // a window on a mutable buffer; an extent may be kDynamic
};

struct Type {
  TypeKind kind = TypeKind::kScalar;
  DType dtype = DType::kIndex;
  Dims shape;

  static Type Scalar(DType dtype) { return {TypeKind::kScalar, dtype, {}}; }
  static Type Tile(DType dtype, const Dims& shape) { return {TypeKind::kTile, dtype, shape}; }
  static Type View(DType dtype, const Dims& shape) { return {TypeKind::kView, dtype, shape}; }

  int rank() const { return shape.rank(); }
  Type WithDType(DType other) const { return {kind, other, shape}; }

  friend bool operator==(const Type&, const Type&) = default;
};

// Prints as the text form does: f32, f32[16, 8] or view f32[?, 8].
inline std::ostream& operator<<(std::ostream& out, const Type& type) {
  out << (type.kind == TypeKind::kView ? "view " : "") << type.dtype;
  if (type.kind == TypeKind::kScalar) return out;
  out << '[';
  for (int axis = 0; axis < type.rank(); ++axis) {
    out << (axis > 0 ? ", " : "");
    if (type.shape[axis] == kDynamic) {
      out << '?';
    } else {
      out << type.shape[axis];
    }
  }
  return out << ']';
}

}  // namespace truetile
