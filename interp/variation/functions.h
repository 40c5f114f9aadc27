// Functions as a device computes them: a few ULP off, and perhaps without subnormals.
#pragma once

#include <cstdint>

#include "interp/compute/compute.h"
#include "interp/variation/dice.h"

namespace truetile::interp {

// Moves each float that is finite and not zero by at most `ulps`: all one way and as far as may
// be, or each by a hash of its value, so that equal arguments still give equal results.
Plane Perturbed(const Plane& x, int64_t ulps, bool is_biased, Dice dice, Pool& pool);

Plane Flushed(const Plane& x, Pool& pool);

}  // namespace truetile::interp
