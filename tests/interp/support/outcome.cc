#include "tests/interp/support/outcome.h"

#include "semantics/text/text.h"

namespace truetile::test {
namespace {

Outcome RunOnce(const interp::Program& program, const Draft& draft,
                const interp::RunOptions& options) {
  Outcome outcome{draft.arguments()};
  const interp::RunResult result = interp::Run(program, AsArguments(outcome.arguments), options);
  const auto line = [&](LocationId id) {
    return id == kNoLocation ? 0 : program.kernel().locations[id].line;
  };
  for (const Finding& finding : result.findings) {
    outcome.findings.push_back(
        Brief(finding.code, finding.severity, line(finding.location), finding.block));
    outcome.details += StrCat(finding.task, ": ", finding.message, "; ", finding.label, '\n');
    for (const Note& note : finding.notes) {
      outcome.details += StrCat(note.text, " on line ", line(note.location), '\n');
    }
  }
  for (const std::vector<uint8_t>& mask : result.unwritten) {
    if (!mask.empty()) outcome.details += testing::PrintToString(mask);
  }
  return outcome;
}

std::string Difference(const Outcome& actual, const Outcome& expected) {
  if (actual.findings != expected.findings || actual.details != expected.details) {
    return StrCat("found ", Join(actual.findings), '\n', actual.details, "instead of ",
                  Join(expected.findings), '\n', expected.details);
  }
  for (size_t i = 0; i < expected.arguments.size(); ++i) {
    const std::string difference = test::Difference(actual.arguments[i], expected.arguments[i]);
    if (!difference.empty()) return StrCat("in %p", i, ", ", difference);
  }
  return "";
}

testing::AssertionResult Failure(const Draft& draft, const std::string& message) {
  return testing::AssertionFailure() << message + '\n' + draft.Text();
}

}  // namespace

std::string Brief(std::string_view code, Severity severity, int line, int64_t block) {
  return StrCat(severity == Severity::kError ? "error " : "warning ", code, " on line ", line,
                " in block ", block);
}

Outcome RunWith(const Draft& draft, const interp::RunOptions& options) {
  return RunOnce(interp::Program(Parse(draft.Text(), "draft.kir")), draft, options);
}

Outcome RunReference(const Draft& draft) {
  return RunWith(draft, {.threads = 1, .simd = "scalar"});
}

testing::AssertionResult EveryTargetGives(const Draft& draft, const Outcome& expected) {
  const interp::Program program(Parse(draft.Text(), "draft.kir"));
  for (const std::string& target : interp::SimdTargets()) {
    for (const int threads : {1, 2, 7}) {
      const std::string difference =
          Difference(RunOnce(program, draft, {.threads = threads, .simd = target}), expected);
      if (difference.empty()) continue;
      return Failure(draft, StrCat(target, " on ", threads, " threads: ", difference));
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult AlwaysGives(const Draft& draft, const std::vector<Array>& arguments,
                                     const std::vector<std::string>& findings) {
  const Outcome reference = RunReference(draft);
  const std::string difference = Difference(reference, {arguments, findings, reference.details});
  if (!difference.empty()) return Failure(draft, "the reference: " + difference);
  return EveryTargetGives(draft, reference);
}

}  // namespace truetile::test
