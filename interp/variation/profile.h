// How far a correct device may be from the exact semantics, beyond the order of its sums.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "semantics/ir/op_def.h"

namespace truetile::interp {

struct Accuracy {
  int64_t wide_ulps = 0;    // in f32 and f64
  int64_t narrow_ulps = 0;  // in every other float
  bool flushes = false;     // subnormal operands and results may count as zero
};

struct Profile {
  std::map<std::string, Accuracy, std::less<>> functions;  // any other op is correctly rounded
  std::set<std::string, std::less<>> open_ties;  // the ops that may order equal keys in any way

  const Accuracy* AccuracyOf(const Op& op) const {
    const auto found = functions.find(op.def->name);
    return found == functions.end() ? nullptr : &found->second;
  }
};

}  // namespace truetile::interp
