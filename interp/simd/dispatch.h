// Picks one target's function from a table made by HWY_EXPORT.
#pragma once

#include <hwy/targets.h>

#include <cstddef>
#include <cstdint>

namespace truetile::interp::simd {

// Highway's own dispatch has one choice for the whole process; a run needs its own.
template <class Function, size_t N>
Function ForTarget(Function const (&table)[N], int64_t target) {
  if (N == 1) return table[0];
  hwy::ChosenTarget chosen;
  chosen.Update(target);
  return table[chosen.GetIndex()];
}

}  // namespace truetile::interp::simd
