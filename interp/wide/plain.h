// The ops that round, in ordinary f64 arithmetic. Their last bits may differ between machines.
#pragma once

#include <span>

#include "interp/tiles/tile.h"
#include "semantics/ir/op_def.h"

namespace truetile::interp::wide {

// Every plane is dense, and of f64.
struct PlainCall {
  const Op& op;
  std::span<const Plane> in;
  int64_t count;  // of a reduction or a contraction
  const Plane& out;
};

using PlainOp = void (*)(const PlainCall&);

// For an op from floats to floats. Null if it never rounds.
PlainOp FindPlainOp(const Op& op);

inline std::span<double> Doubles(const Plane& dense) {
  return {reinterpret_cast<double*>(dense.data), static_cast<size_t>(dense.shape.Count())};
}

}  // namespace truetile::interp::wide
