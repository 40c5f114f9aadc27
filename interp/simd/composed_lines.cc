// Reductions and scans of the narrow dtypes, through the kernels of the wide ones. The casts
// between a dtype and its wide one never decline in their default modes.
#include <bit>
#include <memory>
#include <span>

#include "interp/simd/kernels.h"
#include "interp/simd/narrow.h"
#include "interp/simd/plain.h"
#include "semantics/numbers/exact_sum.h"
#include "semantics/tensor_ref.h"

namespace truetile::interp::simd {
namespace {

constexpr int64_t kWideSize = sizeof(uint32_t);

struct InWideDType {
  MapKernel widen;
  LineKernel compute;
  DType dtype;

  // Gives the widened rows.
  Storage operator()(const LineArgs& args) const {
    const int64_t count = args.rows * args.columns;
    const bool is_dense = args.in.stride == args.columns * ByteSize(dtype);
    Storage wide = args.pool.Allocate(count * kWideSize);
    widen({.in = {args.in},
           .out = wide.data(),
           .rows = is_dense ? 1 : args.rows,
           .columns = is_dense ? count : args.columns});
    compute({Rows{wide.data(), args.columns * kWideSize}, args.out, args.rows, args.columns,
             args.pool, args.monitor});
    return wide;
  }
};

struct Narrowed {
  InWideDType compute;
  MapKernel narrow;
  bool keeps_prefixes;

  void operator()(const LineArgs& args) const {
    const int64_t width = keeps_prefixes ? args.columns : 1;
    const Storage results = args.pool.Allocate(args.rows * width * kWideSize);
    const Storage terms =
        compute({args.in, results.data(), args.rows, args.columns, args.pool, args.monitor});
    narrow(
        {.in = {Rows{results.data()}}, .out = args.out, .rows = 1, .columns = args.rows * width});
    for (int64_t row = 0; IsFloat(compute.dtype) && row < args.rows; ++row) {
      RedoHalfwaySums(
          {terms.data<float>() + (row * args.columns), static_cast<size_t>(args.columns)},
          {results.data<float>() + (row * width), static_cast<size_t>(width)},
          args.out + (row * width * ByteSize(compute.dtype)), args.monitor);
    }
  }

  // The results are those of the last prefixes of the row. One that has not rounded is a true tie,
  // and was narrowed correctly.
  void RedoHalfwaySums(std::span<const float> terms, std::span<const float> results, std::byte* out,
                       Monitor& monitor) const {
    const DType dtype = compute.dtype;
    WatchedSum quick;
    std::unique_ptr<ExactSum> exact;  // it is large, and seldom needed
    for (size_t i = 0, in_quick = 0, in_exact = 0; i < results.size(); ++i) {
      if (!IsHalfway(std::bit_cast<uint32_t>(results[i]), dtype)) continue;
      const size_t count = terms.size() - results.size() + i + 1;
      for (; in_quick < count; ++in_quick) quick.Add(terms[in_quick]);
      if (quick.is_exact() && quick.total() == results[i]) continue;
      if (!exact) exact = std::make_unique<ExactSum>();
      for (; in_exact < count; ++in_exact) {
        exact->Add(Decode(DType::kF32, std::bit_cast<uint32_t>(terms[in_exact])));
        monitor.Advance(1);
      }
      StoreBits(out + (i * ByteSize(dtype)), dtype, Round(exact->Total(), dtype));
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
      if (of[wide]) of[dtype] = InWideDType{widen, of[wide], dtype};
    }
    for (auto* const table : {&kernels.reduce, &kernels.scan}) {
      for (ByDType<LineKernel>& of : table->entries) {
        // A product of floats is rounded to their own dtype at each step.
        if (!of[wide] || (IsFloat(dtype) && &of == &(*table)[Combiner::kProduct])) continue;
        of[dtype] =
            Narrowed{{widen, of[wide], dtype}, kernels.cast[wide][dtype], table == &kernels.scan};
      }
    }
  }
}

}  // namespace truetile::interp::simd
