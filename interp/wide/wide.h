// Runs a kernel with every float as f64, and measures how much each op would lose in its own dtype.
#pragma once

#include "interp/interpreter.h"

namespace truetile::interp::wide {

// The local error of one op: what its dtype gives for the f64 operands, against the f64 result.
struct Loss {
  std::string_view op;
  LocationId location = kNoLocation;
  DType dtype = DType::kF32;
  int64_t elements = 0;
  int64_t inaccurate = 0;
  int64_t out_of_range = 0;  // of the inaccurate ones
  double lost = 0;           // the sum, over those, of the share of the bits that are wrong
  double worst_ulps = 0;
  double worst_narrow = 0;
  double worst_wide = 0;
};

struct WideResult {
  std::vector<Finding> findings;
  std::vector<Loss> losses;
  // The dense elements of each argument that the kernel may write, with floats as f64.
  std::vector<std::vector<std::byte>> outputs;
};

// The arguments are the program's own, and are only read.
WideResult Run(const Program& program, std::span<const Argument> arguments, const Poll& poll);

}  // namespace truetile::interp::wide
