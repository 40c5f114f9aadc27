// Runs tasks so that outputs and findings are those of the canonical schedule: launches in
// program order, and within one the lowest runnable block until it blocks or ends.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "interp/checks/findings.h"
#include "interp/exec/journal.h"

namespace truetile::interp {

// Threads only get ahead of that schedule. A wave of blocks runs side by side, each into a
// journal; then the journals are replayed in order. A block that turns out to have read what an
// earlier one wrote runs again in its turn.
class Scheduler {
 public:
  Scheduler(const Program& program, const RunOptions& options, Findings& findings,
            std::vector<Observer*> observers);

  Task& top_level() { return top_level_; }

  // False if a finding ended the run.
  bool Run();

 private:
  // The port of a task whose turn it is.
  class InTurn final : public Port {
   public:
    explicit InTurn(Scheduler& scheduler) : scheduler_(scheduler) {}
    bool Read(Access read) override;
    void Write(Access write) override;
    void Report(Finding finding) override;
    int64_t Submit(Launch launch) override;
    void Drain() override;

    Actor actor;  // whose turn it is

   private:
    void Announce(const Access& access);
    Scheduler& scheduler_;
  };

  // A block that runs ahead of its turn.
  struct Attempt {
    Journal journal;
    std::unique_ptr<Task> unfinished;
  };

  int64_t WaitingBlocks() const;
  void StartBlock(Task& task, int64_t number) const;
  void SetChanging(bool changing);
  void BeginPhase(int64_t blocks);
  void RunWaiting();
  void RunInTurn(Task& task);
  void RunWithBarriers();
  // Each takes the number of the first block, and gives how many it ran.
  int64_t RunWave(int64_t first);
  int64_t AttemptBlocks(int64_t first);
  bool IsStale(const Journal& journal) const;

  const Program& program_;
  Findings& findings_;
  std::vector<Observer*> observers_;
  Pulse pulse_;
  std::deque<Worker> workers_;  // before everything that holds their storage
  Task top_level_;
  std::vector<std::unique_ptr<Task>> idle_tasks_;  // one for each worker
  InTurn in_turn_{*this};

  // One launch of several blocks, or one-block launches of a single routine.
  std::vector<Launch> waiting_;
  int64_t next_task_id_ = 0;

  std::vector<Attempt> attempts_;
  bool tracks_wave_writes_ = false;
  std::unordered_map<const Buffer*, ByteSet> wave_writes_;
  std::unordered_set<const Routine*> serial_routines_;  // whose blocks depend on each other
};

}  // namespace truetile::interp
