// Quick ways to compute tile ops. Each gives the bits of the op's reference, or declines.
#pragma once

#include <array>
#include <cstdint>

#include "interp/simd/kernels.h"
#include "interp/tiles/tile.h"
#include "semantics/ir/op_def.h"

namespace truetile::interp {

// An op and the values that it is given, as in OpArgs.
struct TileCall {
  const Op& op;
  Pool& pool;
  Monitor& monitor;
  const simd::Kernels* kernels;
  const Dims& shape;  // of the results
  std::array<DType, 2> dtypes{};
  std::array<Plane*, 2> outputs{};
  std::array<const Plane*, kMaxRank> inputs{};
  size_t input_count = 0;
  Dims indices;
  // The result's elements from this position of its first axis on need not be computed.
  int64_t rows = std::numeric_limits<int64_t>::max();
  simd::MapOp map_op{};

  const Plane& in(size_t i) const { return *inputs[i]; }
  Plane& out(size_t i = 0) const { return *outputs[i]; }
  Plane& NewOutput(size_t i = 0) const { return out(i) = Plane::New(dtypes[i], shape, pool); }
};

struct Shortcut {
  // Gives false to leave the op to its reference, which also reports any fault.
  bool (*compute)(const TileCall&) = nullptr;
  simd::MapOp map_op{};
};

Shortcut FindShortcut(const Op& op);

// Sets the call's outputs.
void Compute(const Shortcut& shortcut, TileCall& call);

namespace compute {

bool Elementwise(const TileCall& call);
bool Cast(const TileCall& call);
bool Bitcast(const TileCall& call);
bool Iota(const TileCall& call);
bool Broadcast(const TileCall& call);
bool Reshape(const TileCall& call);
bool Transpose(const TileCall& call);
bool Concat(const TileCall& call);
bool Gather(const TileCall& call);
bool Scatter(const TileCall& call);
bool Random(const TileCall& call);
bool RandomBits(const TileCall& call);
bool Histogram(const TileCall& call);
bool ArgReduce(const TileCall& call);
bool Reduce(const TileCall& call);
bool Scan(const TileCall& call);
bool Contract(const TileCall& call);
bool Sort(const TileCall& call);
bool Merge(const TileCall& call);

// Rounds to nearest even, or wraps. Gives false if no kernel does it; one always takes f64 to f32.
bool Convert(const Plane& x, const Plane& out, const TileCall& call);

}  // namespace compute
}  // namespace truetile::interp
