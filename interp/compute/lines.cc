// Reductions and scans. The kernels work along rows, so the op's axis is made the last.
#include <algorithm>

#include "interp/compute/compute.h"
#include "interp/tiles/layout.h"
#include "semantics/numbers/arithmetic.h"
#include "semantics/numbers/exact_sum.h"

namespace truetile::interp::compute {
namespace {

// Every row is needed, whatever rows the op's own result leaves out.
TileCall WithAllRows(TileCall call) {
  call.rows = std::numeric_limits<int64_t>::max();
  return call;
}

// Runs a kernel over the rows of `lines`, to a dense matrix `width` wide in the call's dtype. Each
// result is the sum of its whole row, or with a greater width, of a prefix.
Plane RunOnLines(simd::LineKernel kernel, const Plane& lines, int64_t width, const TileCall& call) {
  const TileCall whole = WithAllRows(call);
  const Plane wide = Widen(lines, whole);
  const int64_t rows = lines.shape[0];
  const int64_t columns = lines.shape[1];
  Plane result = Plane::New(wide.dtype, {rows, width}, call.pool);
  kernel({{wide.data, wide.strides[0]}, result.data, rows, columns, call.pool, call.monitor});
  if (wide.dtype == lines.dtype) return result;

  Plane narrow = Plane::New(lines.dtype, result.shape, call.pool);
  Narrow(result, narrow, whole);
  for (int64_t row = 0; IsFloat(narrow.dtype) && row < rows; ++row) {
    ExactSum sum;
    int64_t added = 0;
    for (int64_t i = 0; i < width; ++i) {
      if (!simd::IsHalfway(static_cast<uint32_t>(result.Get({row, i})), narrow.dtype)) continue;
      for (; added <= columns - width + i; ++added) {
        sum.Add(Decode(lines.dtype, lines.Get({row, added})));
        call.monitor.Advance(1);
      }
      narrow.Set({row, i}, Round(sum.Total(), narrow.dtype));
    }
  }
  return narrow;
}

// Gives a matrix of lines the call's shape again.
void SetOutput(const Plane& lines, int64_t axis, const TileCall& call) {
  const int last = call.shape.rank() - 1;
  const Dims swapped = call.shape.With(axis, call.shape[last]).With(last, call.shape[axis]);
  call.out() = SwapAxes(interp::Reshape(lines, swapped, call.pool), axis, last);
}

// The lines of a reduction's operand, cut to its count.
Plane CountedLines(const TileCall& call, int64_t axis) {
  Plane x = SwapAxes(call.in(0), axis, call.shape.rank() - 1);
  x.shape[x.rank() - 1] = call.indices[0];
  return AsLines(x, call.pool);
}

}  // namespace

bool Reduce(const TileCall& call) {
  const simd::LineKernel kernel =
      call.kernels->reduce[call.op.get<Combiner>("by")][simd::WideDType(call.dtypes[0])];
  if (kernel == nullptr || call.indices[0] == 0) return false;
  const int64_t axis = call.op.get("axis");
  SetOutput(RunOnLines(kernel, CountedLines(call, axis), 1, call), axis, call);
  return true;
}

bool ArgReduce(const TileCall& call) {
  const simd::LineKernel kernel =
      call.kernels->arg_reduce[call.op.get<Extreme>("by")][simd::WideDType(call.in(0).dtype)];
  if (kernel == nullptr || call.indices[0] == 0) return false;
  const int64_t axis = call.op.get("axis");
  const Plane lines = Widen(CountedLines(call, axis), WithAllRows(call));
  const Plane result = Plane::New(DType::kIndex, {lines.shape[0], 1}, call.pool);
  kernel({{lines.data, lines.strides[0]},
          result.data,
          lines.shape[0],
          lines.shape[1],
          call.pool,
          call.monitor});
  SetOutput(result, axis, call);
  return true;
}

bool Scan(const TileCall& call) {
  const auto by = call.op.get<Combiner>("by");
  const simd::LineKernel kernel = call.kernels->scan[by][simd::WideDType(call.dtypes[0])];
  if (kernel == nullptr) return false;
  const int64_t axis = call.op.get("axis");
  const bool reverse = call.op.get<bool>("reverse");
  Plane x = SwapAxes(call.in(0), axis, call.shape.rank() - 1);
  if (reverse) Reverse(x, x.rank() - 1);
  Plane sums = RunOnLines(kernel, AsLines(x, call.pool), x.shape.back(), call);
  if (call.op.get<bool>("exclusive")) {
    const Plane inclusive = std::exchange(sums, Plane::New(sums.dtype, sums.shape, call.pool));
    const Bits identity = by == Combiner::kSum   ? 0
                          : by == Combiner::kMax ? Lowest(sums.dtype)
                                                 : Highest(sums.dtype);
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
