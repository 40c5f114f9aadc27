#include "interp/interpreter.h"

#include <memory>

#include "interp/checks/directions.h"
#include "interp/checks/race.h"
#include "interp/checks/task_race.h"
#include "interp/exec/scheduler.h"
#include "interp/exec/stepper.h"
#include "semantics/numbers/arithmetic.h"

namespace truetile::interp {
namespace {

using Buffers = std::vector<std::shared_ptr<Buffer>>;

const std::string& NameOf(const Program& program, size_t parameter) {
  return program.kernel().values[program.kernel().parameters[parameter].value].name;
}

bool Overlap(const Argument& a, const Argument& b) {
  const auto begin = [](const Argument& x) { return reinterpret_cast<uintptr_t>(x.data); };
  const auto end = [&](const Argument& x) { return begin(x) + x.size(); };
  return std::max(begin(a), begin(b)) < std::min(end(a), end(b));
}

void RefuseOverlaps(const Program& program, std::span<const Argument> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if ((program.MayWrite(i) || program.MayWrite(j)) && Overlap(arguments[i], arguments[j])) {
        Fail(ErrorKind::kBadArgument, NameOf(program, j), " and ", NameOf(program, i),
             " share memory, and the kernel writes one of them");
      }
    }
  }
}

// Puts the arguments in the top level's registers, and gives each parameter's buffer.
Buffers Bind(const Program& program, std::span<const Argument> arguments, Task& task) {
  static Bits no_elements = 0;
  Buffers buffers(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto& [data, dtype, shape] = arguments[i];
    const TensorRef elements =
        TensorRef::Dense(data != nullptr ? data : &no_elements, dtype, shape);
    const Slot& slot = program.entry().captures[i].outer;
    if (slot.kind == TypeKind::kScalar) {
      task.scalar(slot.reg) = {elements.Get({})};
      continue;
    }
    buffers[i] = std::make_shared<Buffer>(NameOf(program, i), elements,
                                          program.kernel().parameters[i], !program.MayWrite(i));
    task.view(slot.reg) = {buffers[i], elements, true};
  }
  return buffers;
}

}  // namespace

RunResult Run(const Program& program, std::span<const Argument> arguments,
              const RunOptions& options) {
  CheckArguments(program.kernel(), arguments);
  RefuseOverlaps(program, arguments);
  if (options.threads < 0 || options.threads > kMaxThreads) {
    Fail(ErrorKind::kBadArgument, "the number of threads must be from 1 to ", kMaxThreads);
  }
  const DefaultFloatEnvironment environment;
  Findings findings;
  RaceCheck races(program, findings);
  DirectionCheck directions(program, findings);
  TaskRaceCheck task_races(program, findings, options.sketch);
  std::vector<Observer*> observers{&races, &directions};
  if (program.needs_task_checks() || options.sketch != nullptr) observers.push_back(&task_races);
  if (!options.observes || !RunsChecks(options.stepper)) observers.clear();
  if (options.stepper != nullptr) {
    observers.push_back(options.stepper);
    options.stepper->OnRun(findings);
  }
  Scheduler scheduler(program, options, findings, std::move(observers));
  const Buffers buffers = Bind(program, arguments, scheduler.top_level());
  RunResult result{.unwritten = std::vector<Mask>(arguments.size()),
                   .undefined = std::vector<Mask>(arguments.size())};
  result.is_complete = scheduler.Run();
  if (result.is_complete && RunsChecks(options.stepper)) {
    for (size_t i = 0; i < buffers.size(); ++i) {
      if (!buffers[i]) continue;
      result.undefined[i] = directions.CheckDefined(*buffers[i]);
      result.unwritten[i] = directions.CheckWritten(*buffers[i]);
    }
  }
  result.findings = std::move(findings).Take();
  return result;
}

}  // namespace truetile::interp
