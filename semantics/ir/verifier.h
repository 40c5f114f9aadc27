// The checks that make IR safe to run. Each throws an Error that names the broken rule.
#pragma once

#include <vector>

#include "semantics/ir/op_def.h"

namespace truetile {

void VerifyType(const Type& type);

// Checks an op against its definition, and returns the types of its results.
std::vector<Type> VerifyOp(const Kernel& kernel, const Op& op);

// The part of that check which a run repeats, with the real shapes in place of dynamic ones.
std::vector<Type> ApplyRules(const OpTypes& types);

}  // namespace truetile
