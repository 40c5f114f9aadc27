// The canonical schedule, which defines outputs and findings: the top level, and then the lowest
// rank that can run, each until it ends or must wait. When all must, a later task may overtake.
#pragma once

#include <list>
#include <vector>

#include "interp/exec/stream.h"

namespace truetile::interp {

class Scheduler {
 public:
  Scheduler(const Program& program, const RunOptions& options, Findings& findings,
            std::vector<Observer*> observers);

  Task& top_level() { return top_level_.driver(); }

  // False if a finding ended the run.
  bool Run();

 private:
  bool AdvanceLowestRank();
  bool Overtake();
  [[noreturn]] void FailDeadlocked() const;

  Findings& findings_;
  Effects effects_;
  Crew crew_;
  std::list<Stream> ranks_;  // the unfinished dispatches, oldest first
  Stream top_level_;
};

}  // namespace truetile::interp
