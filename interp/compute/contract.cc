// Contraction, through the matmul kernels.
#include <algorithm>
#include <cmath>

#include "interp/compute/compute.h"
#include "interp/simd/narrow.h"
#include "interp/tiles/layout.h"

namespace truetile::interp::compute {
namespace {

// Makes an f64 operand f32 if that changes no value. A scaled product is written in f64, which no
// scale can overflow, and nearly always fits.
void NarrowIfExact(Plane& x, const TileCall& whole) {
  if (x.dtype != DType::kF64 || x.shape.Count() == 0) return;
  const Plane wide = MakeDense(x, whole.pool);
  Plane narrow = Plane::New(DType::kF32, x.shape, whole.pool);
  Convert(wide, narrow, whole);
  const auto* const doubles = reinterpret_cast<const double*>(wide.data);
  const bool is_exact =
      std::equal(doubles, doubles + x.shape.Count(), reinterpret_cast<const float*>(narrow.data),
                 [](double a, double b) { return a == b || std::isnan(a); });
  if (is_exact) x = std::move(narrow);
}

// Gives false unless it can keep every value of a float, or the low bits of an integer.
bool TryToConvert(Plane& x, DType to, const TileCall& whole) {
  if (x.dtype == to) return true;
  if (IsFloat(to) && ByteSize(x.dtype) > ByteSize(to)) return false;
  const Plane given = std::exchange(x, Plane::New(to, x.shape, whole.pool));
  return Convert(given, x, whole);
}

}  // namespace

bool Contract(const TileCall& call) {
  const int64_t depth = call.indices[0];
  const int last = call.shape.rank() - 1;
  Plane x = call.in(0);
  Plane y = call.in(1);
  const DType to = call.dtypes[0];
  if (depth == 0 || depth > simd::kMaxDepth || simd::WideDType(to) != to) return false;
  x.shape[last] = y.shape[last - 1] = depth;
  x.shape[0] = std::min(x.shape[0], call.rows);
  TileCall whole = call;
  whole.rows = std::numeric_limits<int64_t>::max();
  if (to == DType::kF32) {
    NarrowIfExact(x, whole);
    NarrowIfExact(y, whole);
  }

  const bool has_own_kernel = x.dtype == y.dtype && simd::WideDType(x.dtype) == to &&
                              call.kernels->matmul[x.dtype] != nullptr;
  const DType dtype = has_own_kernel ? x.dtype : to;
  const simd::MatmulKernel kernel = call.kernels->matmul[dtype];
  if (kernel == nullptr) return false;
  const auto quicker = dtype == DType::kBF16 ? call.kernels->fixed_point_matmul : nullptr;

  // When b is a transposed weight, the transposed product is computed, so that only the small
  // operand is rearranged. The result keeps that layout, which suits the next accumulation.
  const bool flips = !HasDenseRows(y) && y.strides[last - 1] == ByteSize(y.dtype);
  const auto oriented = [&](const Plane& plane) {
    return flips ? SwapAxes(plane, last - 1, last) : plane;
  };
  const Dims batch = x.shape.With(last - 1, 1).With(last, 1);
  if (flips) std::swap(x, y);
  x = WithDenseRows(oriented(x), call.pool);
  bool is_y_transposed = quicker != nullptr && flips && HasDenseRows(y);
  if (!is_y_transposed) y = WithDenseRows(oriented(y), call.pool);
  if (!TryToConvert(x, dtype, whole) || !TryToConvert(y, dtype, whole)) return false;
  Plane accumulator;
  if (call.input_count == 3) accumulator = WithDenseRows(oriented(call.in(2)), call.pool);
  const Plane out = Plane::New(to, oriented(Zeros(to, call.shape)).shape, call.pool);

  const int64_t columns = y.shape[is_y_transposed ? last - 1 : last];
  ForEachIndex(batch, [&](const Dims& at) {
    if (x.shape[last - 1] == 0 || columns == 0) return;
    const auto rows = [&](const Plane& plane) {
      return plane ? simd::Rows{plane.Address(at), plane.strides[last - 1]} : simd::Rows{};
    };
    simd::MatmulArgs args{rows(x),
                          rows(y),
                          rows(accumulator),
                          out.Address(at),
                          out.strides[last - 1],
                          x.shape[last - 1],
                          columns,
                          depth,
                          call.pool,
                          call.monitor};
    if (quicker != nullptr && quicker(args, is_y_transposed)) return;
    if (std::exchange(is_y_transposed, false)) {
      y = WithDenseRows(oriented(y), call.pool);
      args.y = rows(y);
    }
    kernel(args);
  });
  call.out() = oriented(out);
  return true;
}

}  // namespace truetile::interp::compute
