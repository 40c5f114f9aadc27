// Sums that are rounded at each step, in a given order. Every target gives the same bits.
#pragma once

#include <cstdint>
#include <vector>

#include "interp/tiles/pool.h"
#include "semantics/tensor_ref.h"

namespace truetile::interp::simd {

// Each chunk of the terms is added left to right, and then so are the chunks' totals, or in pairs.
struct SumOrder {
  std::vector<int64_t> terms;  // a permutation
  int64_t chunk = 1;
  bool is_tree = false;
  bool starts_from_accumulator = true;
};

// out = x * y + accumulator, for matrices of f32 or of f64. All but x have dense rows.
struct OrderedMatmulArgs {
  TensorRef x;
  TensorRef y;
  TensorRef accumulator;  // its data may be null
  TensorRef out;
  const SumOrder& order;
  int dropped_bits;  // each f32 sum is rounded to this many fewer bits
  Pool& pool;
};

void OrderedMatmul(const OrderedMatmulArgs& args);

}  // namespace truetile::interp::simd
