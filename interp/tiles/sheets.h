// Walks strided tensors of one shape together, in as few two-dimensional pieces as they allow.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#include "semantics/tensor_ref.h"

namespace truetile::interp {

// One tensor's part of a sheet. Strides are in bytes.
struct Cells {
  std::byte* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 0;

  template <class T = std::byte>
  T* At(int64_t row, int64_t column = 0) const {
    return reinterpret_cast<T*>(data + (row * row_stride) + (column * column_stride));
  }
};

template <size_t N>
struct Sheet {
  int64_t rows = 1;
  int64_t columns = 1;
  std::array<Cells, N> of;
};

// Calls `visit(sheet, offsets)` so that the elements come in row-major order. The sheet has no
// addresses, and each offset is in bytes from its tensor's first element.
template <size_t N, class Visit>
void ForEachSheetAt(const std::array<const TensorRef*, N>& tensors, Visit&& visit) {
  // Axes from the innermost outward, without those of extent 1, and merged where all allow it.
  std::array<int64_t, kMaxRank> extents;
  std::array<std::array<int64_t, N>, kMaxRank> strides;
  int axes = 0;
  const Dims& shape = tensors[0]->shape;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] == 0) return;
    if (shape[axis] == 1) continue;
    bool merges = axes > 0;
    for (size_t i = 0; merges && i < N; ++i) {
      merges = tensors[i]->strides[axis] == strides[axes - 1][i] * extents[axes - 1];
    }
    if (merges) {
      extents[axes - 1] *= shape[axis];
      continue;
    }
    for (size_t i = 0; i < N; ++i) strides[axes][i] = tensors[i]->strides[axis];
    extents[axes++] = shape[axis];
  }

  Sheet<N> sheet{.rows = axes > 1 ? extents[1] : 1, .columns = axes > 0 ? extents[0] : 1};
  for (size_t i = 0; i < N; ++i) {
    sheet.of[i] = {nullptr, axes > 1 ? strides[1][i] : 0,
                   axes > 0 ? strides[0][i] : ByteSize(tensors[i]->dtype)};
  }
  std::array<int64_t, kMaxRank> at{};
  std::array<int64_t, N> offsets{};
  for (;;) {
    visit(sheet, std::as_const(offsets));
    int axis = 2;
    for (; axis < axes && ++at[axis] == extents[axis]; ++axis) {
      at[axis] = 0;
      for (size_t i = 0; i < N; ++i) offsets[i] -= strides[axis][i] * (extents[axis] - 1);
    }
    if (axis >= axes) return;
    for (size_t i = 0; i < N; ++i) offsets[i] += strides[axis][i];
  }
}

// The same, with `visit(sheet)` and the addresses in it.
template <size_t N, class Visit>
void ForEachSheet(const std::array<const TensorRef*, N>& tensors, Visit&& visit) {
  ForEachSheetAt(tensors, [&](Sheet<N>& sheet, const std::array<int64_t, N>& offsets) {
    for (size_t i = 0; i < N; ++i) sheet.of[i].data = tensors[i]->data + offsets[i];
    visit(std::as_const(sheet));
  });
}

// Calls `visit(address, ...)` with the addresses of each element, in row-major order.
template <size_t N, class Visit>
void ForEachElement(const std::array<const TensorRef*, N>& tensors, Visit&& visit) {
  ForEachSheet(tensors, [&](const Sheet<N> sheet) {
    for (int64_t row = 0; row < sheet.rows; ++row) {
      for (int64_t column = 0; column < sheet.columns; ++column) {
        std::apply([&](const auto&... cells) { visit(cells.At(row, column)...); }, sheet.of);
      }
    }
  });
}

}  // namespace truetile::interp
