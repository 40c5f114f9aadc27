// Tests, on a run's own data, the laws that the author of a fold vouches for.
#pragma once

#include "interp/folds/algebra.h"

namespace truetile::interp {

// Ends the run with a broken-law finding, for the fewest elements that it can.
void CheckLaws(const Instr& instr, Task& task, Algebra& algebra);

}  // namespace truetile::interp
