// Copies between layouts, and changes of layout that need no copy.
#pragma once

#include <algorithm>
#include <optional>

#include "interp/tiles/sheets.h"
#include "interp/tiles/tile.h"

namespace truetile::interp {

// Both have one shape and one element size, and do not overlap.
void Copy(const TensorRef& to, const TensorRef& from);
void CopySheet(int64_t element_size, const Sheet<2>& to_and_from);

// The size, if the elements are adjacent and in row-major order.
inline std::optional<int64_t> BytesIfDense(DType dtype, const Dims& shape, const Dims& strides) {
  int64_t step = ByteSize(dtype);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != step) return std::nullopt;
    step *= shape[axis];
  }
  return step;
}

inline bool IsDense(const TensorRef& x) {
  return BytesIfDense(x.dtype, x.shape, x.strides).has_value();
}

// Whether they differ at most in their addresses.
inline bool HaveSameLayout(const TensorRef& a, const TensorRef& b) {
  return a.dtype == b.dtype && a.shape == b.shape && a.strides == b.strides;
}

// Whether every element is the first one, repeated.
inline bool IsUniform(const TensorRef& x) {
  return std::ranges::all_of(x.strides, [](int64_t stride) { return stride == 0; });
}

// Whether the elements along the last axis are next to each other.
inline bool HasDenseRows(const TensorRef& x) {
  return x.shape.back() <= 1 || x.strides.back() == ByteSize(x.dtype);
}

// Whether concatenating the two along this axis alternates the elements of two dense runs.
inline bool Interleaves(const TensorRef& a, const TensorRef& b, int64_t axis) {
  return axis == a.rank() - 1 && a.shape.back() == 1 && b.shape.back() == 1 && IsDense(a) &&
         IsDense(b);
}
// It vectorises, and two strided copies would not.
void Interleave(int64_t element_size, int64_t pairs, std::byte* to, const std::byte* evens,
                const std::byte* odds);

Plane DenseCopy(const TensorRef& x, Pool& pool);
inline Plane MakeDense(const Plane& x, Pool& pool) { return IsDense(x) ? x : DenseCopy(x, pool); }
inline Plane WithDenseRows(Plane x, Pool& pool) {
  return HasDenseRows(x) ? std::move(x) : DenseCopy(x, pool);
}

// Zeros of any dtype, in no storage.
Plane Zeros(DType dtype, const Dims& shape);

void BroadcastInPlace(TensorRef& x, const Dims& shape);
void TransposeInPlace(TensorRef& x, const Dims& order);

template <std::derived_from<TensorRef> Strided>
Strided SwapAxes(Strided x, int64_t a, int64_t b) {
  std::swap(x.shape[a], x.shape[b]);
  std::swap(x.strides[a], x.strides[b]);
  return x;
}

inline void Reverse(TensorRef& x, int64_t axis) {
  if (x.shape.Count() > 0) x.data += (x.shape[axis] - 1) * x.strides[axis];
  x.strides[axis] *= -1;
}

// The strides that give the elements of x, in row-major order, another shape of the same count.
std::optional<Dims> ReshapedStrides(const TensorRef& x, const Dims& shape);

// Copies only if it must.
Plane Reshape(const Plane& x, const Dims& shape, Pool& pool);

// A matrix with dense rows, one for each line of x along its last axis.
Plane AsLines(const Plane& x, Pool& pool);

}  // namespace truetile::interp
