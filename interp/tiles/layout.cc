#include "interp/tiles/layout.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "semantics/ops/ops.h"

namespace truetile::interp {
namespace {

template <class Word>
void CopyRows(const Sheet<2> sheet) {
  constexpr int64_t kSize = sizeof(Word);
  const auto [to, from] = sheet.of;
  const int64_t columns = sheet.columns;
  for (int64_t row = 0; row < sheet.rows; ++row) {
    Word* __restrict const target = to.At<Word>(row);
    const Word* __restrict const source = from.At<Word>(row);
    if (to.column_stride != kSize) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < columns; ++i) *to.At<Word>(row, i) = *from.At<Word>(row, i);
    } else if (from.column_stride == kSize) {
      std::memcpy(target, source, columns * kSize);
    } else if (from.column_stride == 0 && *source == 0) {
      std::memset(target, 0, columns * kSize);
    } else if (from.column_stride == 0) {
      std::fill_n(target, columns, *source);
    } else if (from.column_stride == 2 * kSize) {  // with a constant step this loop vectorises
      for (int64_t i = 0; i < columns; ++i) target[i] = source[2 * i];
    } else {
#pragma GCC unroll 4
      for (int64_t i = 0; i < columns; ++i) target[i] = *from.At<Word>(row, i);
    }
  }
}

// A square of elements whose rows are vectors of 16 bytes, which every target has.
template <class Word>
struct Square {
  static constexpr size_t kSide = 16 / sizeof(Word);
  using Row [[gnu::vector_size(16)]] = Word;

  // Alternates the elements of the first halves of two rows, or of their second halves.
  template <size_t Start, size_t... I>
  static Row Interleave(Row a, Row b, std::index_sequence<I...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (Start + (I / 2) + (I % 2 * kSide))...);
  }

  static void Transpose(std::byte* to, int64_t to_stride, const std::byte* from,
                        int64_t from_stride) {
    constexpr auto kLanes = std::make_index_sequence<kSide>();
    Row rows[kSide];
    Row mixed[kSide];
#pragma GCC unroll 16
    for (size_t i = 0; i < kSide; ++i) std::memcpy(&rows[i], from + (i * from_stride), sizeof(Row));
#pragma GCC unroll 4
    for (size_t round = 1; round < kSide; round *= 2) {
#pragma GCC unroll 8
      for (size_t i = 0; i < kSide / 2; ++i) {
        mixed[2 * i] = Interleave<0>(rows[i], rows[i + (kSide / 2)], kLanes);
        mixed[(2 * i) + 1] = Interleave<kSide / 2>(rows[i], rows[i + (kSide / 2)], kLanes);
      }
#pragma GCC unroll 16
      for (size_t i = 0; i < kSide; ++i) rows[i] = mixed[i];
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kSide; ++i) std::memcpy(to + (i * to_stride), &rows[i], sizeof(Row));
  }
};

// Copies a transposed source by squares, and leaves the edges and other layouts to CopyRows.
template <class Word>
void CopyWords(const Sheet<2>& sheet) {
  constexpr int64_t kSize = sizeof(Word);
  constexpr int64_t kSide = Square<Word>::kSide;
  const auto [to, from] = sheet.of;
  if (to.column_stride != kSize || from.row_stride != kSize || from.column_stride <= kSize) {
    CopyRows<Word>(sheet);
    return;
  }
  const int64_t rows = sheet.rows / kSide * kSide;
  const int64_t columns = sheet.columns / kSide * kSide;
  for (int64_t column = 0; column < columns; column += kSide) {
    for (int64_t row = 0; row < rows; row += kSide) {
      Square<Word>::Transpose(to.At(row, column), to.row_stride, from.At(row, column),
                              from.column_stride);
    }
  }
  const auto copy_edge = [&](int64_t row, int64_t column, int64_t height) {
    if (height == 0 || column == sheet.columns) return;
    Sheet<2> edge{height, sheet.columns - column, sheet.of};
    for (Cells& cells : edge.of) cells.data = cells.At(row, column);
    CopyRows<Word>(edge);
  };
  copy_edge(0, columns, rows);
  copy_edge(rows, 0, sheet.rows - rows);
}

}  // namespace

void Copy(const TensorRef& to, const TensorRef& from) {
  const int64_t bytes = BytesIfDense(to.dtype, to.shape, to.strides).value_or(0);
  if (bytes > 0 && IsDense(from)) {
    std::memcpy(to.data, from.data, bytes);
    return;
  }
  WithWord(ByteSize(to.dtype),
           [&](auto word) { ForEachSheet<2>({&to, &from}, CopyWords<decltype(word)>); });
}

void CopySheet(int64_t element_size, const Sheet<2>& to_and_from) {
  WithWord(element_size, [&](auto word) { CopyWords<decltype(word)>(to_and_from); });
}

void Interleave(int64_t element_size, int64_t pairs, std::byte* to, const std::byte* evens,
                const std::byte* odds) {
  WithWord(element_size, [=]<class Word>(Word /*unused*/) {
    Word* __restrict const words = reinterpret_cast<Word*>(to);
    for (int64_t i = 0; i < pairs; ++i) {
      words[2 * i] = reinterpret_cast<const Word*>(evens)[i];
      words[(2 * i) + 1] = reinterpret_cast<const Word*>(odds)[i];
    }
  });
}

Plane DenseCopy(const TensorRef& x, Pool& pool) {
  Plane copy = Plane::New(x.dtype, x.shape, pool);
  Copy(copy, x);
  return copy;
}

Plane Zeros(DType dtype, const Dims& shape) {
  static Bits zero = 0;  // never written: only a plane with storage of its own is
  return Plane::Borrow(
      {reinterpret_cast<std::byte*>(&zero), dtype, shape, Dims::Filled(shape.rank(), 0)});
}

void BroadcastInPlace(TensorRef& x, const Dims& shape) {
  Dims strides = Dims::Filled(shape.rank(), 0);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] != 1) strides[shape.rank() - x.rank() + axis] = x.strides[axis];
  }
  x.shape = shape;
  x.strides = strides;
}

void TransposeInPlace(TensorRef& x, const Dims& order) {
  x.shape = ops::Permute(x.shape, order);
  x.strides = ops::Permute(x.strides, order);
}

std::optional<Dims> ReshapedStrides(const TensorRef& x, const Dims& shape) {
  Dims strides = DenseStrides(shape, ByteSize(x.dtype));
  if (IsDense(x) || shape.Count() == 0) return strides;
  // `left` elements, `step` bytes apart, remain of the old axes taken so far.
  int64_t left = 1;
  int64_t step = ByteSize(x.dtype);
  int old_axis = x.rank();
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    while (left != shape[axis] && (left < shape[axis] || left % shape[axis] != 0)) {
      --old_axis;
      if (x.shape[old_axis] == 1) continue;
      if (left == 1) step = x.strides[old_axis];
      if (x.strides[old_axis] != step * left) return std::nullopt;
      left *= x.shape[old_axis];
    }
    strides[axis] = step;
    step *= shape[axis];
    left = left == shape[axis] ? 1 : left / shape[axis];
  }
  return strides;
}

Plane Reshape(const Plane& x, const Dims& shape, Pool& pool) {
  const std::optional<Dims> strides = ReshapedStrides(x, shape);
  Plane result = strides ? x : DenseCopy(x, pool);
  result.shape = shape;
  result.strides = strides ? *strides : DenseStrides(shape, ByteSize(x.dtype));
  return result;
}

Plane AsLines(const Plane& x, Pool& pool) {
  const Dims shape{x.shape.With(x.rank() - 1, 1).Count(), x.shape.back()};
  return Reshape(HasDenseRows(x) ? x : DenseCopy(x, pool), shape, pool);
}

}  // namespace truetile::interp
