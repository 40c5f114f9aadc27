// The types of IR values.
#pragma once

#include <cstdint>
#include <ostream>

#include "semantics/dims.h"
#include "semantics/dtype.h"

namespace truetile {

enum class TypeKind : uint8_t {
  kScalar,
  kTile,    // an immutable array
  kView,    // a window on a mutable buffer
  kDomain,  // a range of indices; in place of a shape it has the number of its source
};

struct Type {
  TypeKind kind = TypeKind::kScalar;
  DType dtype = DType::kIndex;
  Dims shape;  // an extent may be kDynamic

  static Type Scalar(DType dtype) { return {TypeKind::kScalar, dtype, {}}; }
  static Type Tile(DType dtype, const Dims& shape) { return {TypeKind::kTile, dtype, shape}; }
  static Type View(DType dtype, const Dims& shape) { return {TypeKind::kView, dtype, shape}; }
  static Type Domain(int64_t source) { return {TypeKind::kDomain, DType::kIndex, {source}}; }

  bool is_data() const { return kind == TypeKind::kScalar || kind == TypeKind::kTile; }
  int rank() const { return shape.rank(); }
  Type WithDType(DType other) const { return {kind, other, shape}; }

  friend bool operator==(const Type&, const Type&) = default;
};

inline std::ostream& PrintShape(std::ostream& out, const Dims& shape) {
  out << '[';
  for (int axis = 0; axis < shape.rank(); ++axis) {
    out << (axis > 0 ? ", " : "");
    if (shape[axis] == kDynamic) {
      out << '?';
    } else {
      out << shape[axis];
    }
  }
  return out << ']';
}

// Prints as the text form does: f32, f32[16, 8], view f32[?, 8] or domain(0).
inline std::ostream& operator<<(std::ostream& out, const Type& type) {
  if (type.kind == TypeKind::kDomain) return out << "domain(" << type.shape[0] << ')';
  out << (type.kind == TypeKind::kView ? "view " : "") << type.dtype;
  return type.kind == TypeKind::kScalar ? out : PrintShape(out, type.shape);
}

}  // namespace truetile
