// Finds the chains of a program.
#pragma once

#include <memory>
#include <span>

#include "interp/program/program.h"

namespace truetile::interp {

// Sets each instruction's `run_chained`. A routine must come before those inside it.
void PlanChains(const Kernel& kernel, std::span<const std::unique_ptr<Routine>> routines);

}  // namespace truetile::interp
