// Where two results that should be equal differ by more than rounding is likely to explain.
#pragma once

#include <vector>

#include "interp/folds/algebra.h"

namespace truetile::interp {

struct Gap {
  size_t component;
  int64_t element;  // in row-major order
  double size;      // infinite unless both sides are finite floats
};

// How far apart floats may be, relative to themselves or to the typical element of their component.
// It follows from the narrowest float that the op's regions compute.
double SlackOf(const Kernel& kernel, const Op& op);

// In order. Undefined elements, the sign of zero and the payload of a NaN make no gap.
std::vector<Gap> FindGaps(const Values& left, const Values& right, double slack);

// Those gaps of an f64 twin that the program has too. Rounding's all but close, and a fault's stay.
std::vector<Gap> LastingGaps(const std::vector<Gap>& narrow, std::vector<Gap> wide);

// Changes each f64 element in place, by a share of itself that only cancellation can make matter.
void Nudge(const Values& values, int steps);

// Whether the gap's element differs between two results by as much as the gap.
bool MovesAcross(const Gap& gap, const Values& from, const Values& to);

}  // namespace truetile::interp
