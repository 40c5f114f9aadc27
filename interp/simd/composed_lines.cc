// Reductions and scans of the narrow dtypes, through the kernels of the wide ones. The casts
// between a dtype and its wide one never decline in their default modes.
#include <algorithm>

#include "interp/simd/kernels.h"
#include "interp/simd/narrow.h"
#include "semantics/numbers/exact_sum.h"
#include "semantics/tensor_ref.h"

namespace truetile::interp::simd {
namespace {

constexpr int64_t kWideSize = sizeof(uint32_t);

struct InWideDType {
  MapKernel widen;
  LineKernel compute;

  void operator()(const LineArgs& args) const {
    const Storage wide = args.pool.Allocate(args.rows * args.columns * kWideSize);
    widen({.in = {args.in}, .out = wide.data(), .rows = args.rows, .columns = args.columns});
    compute({Rows{wide.data(), args.columns * kWideSize}, args.out, args.rows, args.columns,
             args.pool, args.monitor});
  }
};

struct Narrowed {
  InWideDType compute;
  MapKernel narrow;
  DType dtype;
  bool keeps_prefixes;

  void operator()(const LineArgs& args) const {
    const int64_t width = keeps_prefixes ? args.columns : 1;
    const Storage wide = args.pool.Allocate(args.rows * width * kWideSize);
    compute({args.in, wide.data(), args.rows, args.columns, args.pool, args.monitor});
    narrow({.in = {Rows{wide.data()}}, .out = args.out, .rows = 1, .columns = args.rows * width});
    for (int64_t row = 0; IsFloat(dtype) && row < args.rows; ++row)
      RedoHalfwaySums(args, row, width, wide.data<uint32_t>() + (row * width));
  }

  // The results are those of the last `width` prefixes of the row.
  void RedoHalfwaySums(const LineArgs& args, int64_t row, int64_t width,
                       const uint32_t* results) const {
    const auto is_halfway = [this](uint32_t result) { return IsHalfway(result, dtype); };
    if (std::none_of(results, results + width, is_halfway)) return;
    const int64_t size = ByteSize(dtype);
    ExactSum sum;
    int64_t added = 0;
    for (int64_t i = 0; i < width; ++i) {
      if (!is_halfway(results[i])) continue;
      for (; added <= args.columns - width + i; ++added) {
        sum.Add(Decode(dtype, LoadBits(args.in.Row<std::byte>(row) + (added * size), dtype)));
        args.monitor.Advance(1);
      }
      StoreBits(args.out + (((row * width) + i) * size), dtype, Round(sum.Total(), dtype));
    }
  }
};

}  // namespace

void InstallComposedLines(Kernels& kernels) {
  for (size_t type = 0; type < kDTypes.size(); ++type) {
    const auto dtype = static_cast<DType>(type);
    const DType wide = WideDType(dtype);
    if (wide == dtype) continue;
    const MapKernel& widen = kernels.cast[dtype][wide];
    for (ByDType<LineKernel>& of : kernels.arg_reduce.entries) {
      if (of[wide]) of[dtype] = InWideDType{widen, of[wide]};
    }
    for (auto* const table : {&kernels.reduce, &kernels.scan}) {
      for (ByDType<LineKernel>& of : table->entries) {
        if (!of[wide]) continue;
        of[dtype] =
            Narrowed{{widen, of[wide]}, kernels.cast[wide][dtype], dtype, table == &kernels.scan};
      }
    }
  }
}

}  // namespace truetile::interp::simd
