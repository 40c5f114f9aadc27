// Reductions and scans. The kernels work along rows, so the op's axis is made the last.
#include <utility>

#include "interp/compute/compute.h"
#include "interp/tiles/layout.h"

namespace truetile::interp::compute {
namespace {

// Runs a kernel over the rows of `lines`, to a dense matrix `width` wide in the call's dtype.
Plane RunOnLines(const simd::LineKernel& kernel, const Plane& lines, int64_t width,
                 const TileCall& call) {
  const int64_t rows = lines.shape[0];
  Plane result = Plane::New(call.dtypes[0], {rows, width}, call.pool);
  kernel(
      {{lines.data, lines.strides[0]}, result.data, rows, lines.shape[1], call.pool, call.monitor});
  return result;
}

// Gives a matrix of lines the call's shape again.
void SetOutput(const Plane& lines, int64_t axis, const TileCall& call) {
  const int last = call.shape.rank() - 1;
  const Dims swapped = call.shape.With(axis, call.shape[last]).With(last, call.shape[axis]);
  call.out() = SwapAxes(interp::Reshape(lines, swapped, call.pool), axis, last);
}

bool ReduceBy(const simd::LineKernel& kernel, const TileCall& call) {
  if (!kernel || call.indices[0] == 0) return false;
  const int64_t axis = call.op.get("axis");
  Plane x = SwapAxes(call.in(0), axis, call.shape.rank() - 1);
  x.shape[x.rank() - 1] = call.indices[0];
  SetOutput(RunOnLines(kernel, AsLines(x, call.pool), 1, call), axis, call);
  return true;
}

}  // namespace

bool Reduce(const TileCall& call) {
  return ReduceBy(call.kernels->reduce[call.op.get<Combiner>("by")][call.in(0).dtype], call);
}

bool ArgReduce(const TileCall& call) {
  return ReduceBy(call.kernels->arg_reduce[call.op.get<Extreme>("by")][call.in(0).dtype], call);
}

bool Scan(const TileCall& call) {
  const auto by = call.op.get<Combiner>("by");
  const simd::LineKernel& kernel = call.kernels->scan[by][call.in(0).dtype];
  if (!kernel) return false;
  const int64_t axis = call.op.get("axis");
  const bool reverse = call.op.get<bool>("reverse");
  Plane x = SwapAxes(call.in(0), axis, call.shape.rank() - 1);
  if (reverse) Reverse(x, x.rank() - 1);
  Plane sums = RunOnLines(kernel, AsLines(x, call.pool), x.shape.back(), call);
  if (call.op.get<bool>("exclusive")) {
    const Plane inclusive = std::exchange(sums, Plane::New(sums.dtype, sums.shape, call.pool));
    const Bits identity = Identity(by, sums.dtype);
    for (int64_t row = 0; row < sums.shape[0]; ++row) sums.Set({row, 0}, identity);
    const Dims kept = sums.shape.With(1, sums.shape[1] - 1);
    Copy(sums.Box({0, 1}, kept), inclusive.Box({0, 0}, kept));
  }
  if (reverse) {
    Reverse(sums, 1);
    sums = DenseCopy(sums, call.pool);
  }
  SetOutput(sums, axis, call);
  return true;
}

}  // namespace truetile::interp::compute
