// One integer for each axis: a shape, strides, offsets or a position.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <ostream>
#include <utility>

#include "semantics/error.h"
#include "semantics/limits.h"

namespace truetile {

// An extent that is known only at run time.
inline constexpr int64_t kDynamic = -1;

class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> values) {
    for (const int64_t value : values) push_back(value);
  }
  static Dims Filled(int rank, int64_t value) {
    Dims dims;
    dims.rank_ = rank;
    dims.values_.fill(value);
    return dims;
  }

  int rank() const { return rank_; }
  int64_t& operator[](int64_t axis) { return values_[axis]; }
  int64_t operator[](int64_t axis) const { return values_[axis]; }
  int64_t back() const { return values_[rank_ - 1]; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + rank_; }

  void push_back(int64_t value) {
    if (rank_ == kMaxRank) Fail(ErrorKind::kUnsupported, "the rank limit is ", kMaxRank);
    values_[rank_++] = value;
  }
  Dims With(int64_t axis, int64_t value) const {
    Dims dims = *this;
    dims[axis] = value;
    return dims;
  }
  Dims Without(int64_t axis) const {
    Dims dims;
    for (int i = 0; i < rank_; ++i) {
      if (i != axis) dims.values_[dims.rank_++] = values_[i];
    }
    return dims;
  }

  // The number of elements of a shape; it saturates, so a limit can be checked against it.
  int64_t Count() const {
    int64_t count = 1;
    for (const int64_t extent : *this) {
      if (__builtin_mul_overflow(count, extent, &count)) {
        count = std::numeric_limits<int64_t>::max();
      }
    }
    return count;
  }

  bool IsStatic() const { return std::find(begin(), end(), kDynamic) == end(); }

  friend bool operator==(const Dims& a, const Dims& b) {
    if (a.rank_ != b.rank_) return false;
    for (int i = 0; i < a.rank_; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }
  friend std::ostream& operator<<(std::ostream& out, const Dims& dims) {
    out << '[';
    for (int i = 0; i < dims.rank_; ++i) out << (i > 0 ? ", " : "") << dims[i];
    return out << ']';
  }

 private:
  std::array<int64_t, kMaxRank> values_{};
  int rank_ = 0;
};

// Row-major strides, in the unit of `element_size`.
inline Dims DenseStrides(const Dims& shape, int64_t element_size) {
  Dims strides = shape;
  // Unsigned, since the other extents of an empty shape may be of any size.
  auto step = static_cast<uint64_t>(element_size);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = static_cast<int64_t>(step);
    step *= static_cast<uint64_t>(shape[axis]);
  }
  return strides;
}

// The position of the element that is number `flat` in row-major order.
inline Dims Unflatten(int64_t flat, const Dims& shape) {
  Dims at = shape;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    at[axis] = flat % shape[axis];
    flat /= shape[axis];
  }
  return at;
}

// Calls `visit(position)` for each element of a shape, in row-major order.
template <class Visit>
void ForEachIndex(const Dims& shape, Visit&& visit) {
  Dims at = Dims::Filled(shape.rank(), 0);
  for (int64_t left = shape.Count(); left > 0; --left) {
    visit(std::as_const(at));
    for (int axis = shape.rank() - 1; axis >= 0 && ++at[axis] == shape[axis]; --axis) at[axis] = 0;
  }
}

}  // namespace truetile
