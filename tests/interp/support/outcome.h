// Runs a draft in every configuration.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "interp/interpreter.h"
#include "semantics/finding.h"
#include "tests/interp/support/draft.h"

namespace truetile::test {

struct Outcome {
  std::vector<Array> arguments;       // after the run
  std::vector<std::string> findings;  // each as Brief gives it
  std::string details;                // everything else that the run reported
};

std::string Brief(std::string_view code, Severity severity, int line, int64_t block = -1);

Outcome RunWith(const Draft& draft, const interp::RunOptions& options);

// The outcome of the scalar reference on one thread.
Outcome RunReference(const Draft& draft);

// Whether each vector target, on 1, 2 and 7 threads, has exactly this outcome.
testing::AssertionResult EveryTargetGives(const Draft& draft, const Outcome& expected);

// Whether the reference and each target leave these arguments and report these findings.
testing::AssertionResult AlwaysGives(const Draft& draft, const std::vector<Array>& arguments,
                                     const std::vector<std::string>& findings = {});

}  // namespace truetile::test
