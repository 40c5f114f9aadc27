// The threads of a run, and how they share blocks that never wait.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <unordered_set>
#include <vector>

#include "interp/exec/effects.h"
#include "interp/exec/journal.h"

namespace truetile::interp {

// Threads only get ahead of the canonical schedule. A wave of blocks runs side by side, each into
// a journal; then the journals are replayed in order. A block that turns out to have read what an
// earlier one wrote runs again in its turn.
class Crew {
 public:
  Crew(const Program& program, const RunOptions& options, Effects& effects);

  const Program& program() const { return program_; }
  // The calling thread's.
  Worker& worker() { return workers_[0]; }

  // Runs one launch, or one-block launches of a single routine, to the end.
  void Run(std::span<const Launch> launches);
  // Runs a block on the calling thread, until it waits or ends.
  void RunInTurn(Task& block);

 private:
  // A block that runs ahead of its turn.
  struct Attempt {
    Journal journal;
    std::unique_ptr<Task> unfinished;
  };

  // Blocks are numbered through all the launches.
  int64_t BlockCount() const { return std::ssize(launches_) * launches_[0].blocks; }
  void StartBlock(Task& task, int64_t number) const;
  // Each takes the number of the first block, and gives how many it ran.
  int64_t RunWave(int64_t first);
  int64_t AttemptBlocks(int64_t first);

  const Program& program_;
  Effects& effects_;
  Pulse pulse_;
  std::deque<Worker> workers_;                     // before everything that holds their storage
  std::vector<std::unique_ptr<Task>> idle_tasks_;  // one for each worker
  std::span<const Launch> launches_;
  std::vector<Attempt> attempts_;
  std::unordered_set<const Routine*> serial_routines_;  // whose blocks depend on each other
};

}  // namespace truetile::interp
