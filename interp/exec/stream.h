// Code that launches tasks, with the tasks that it has launched: the top level, or one dispatch to
// a rank. Its tasks run in the order of their launches.
#pragma once

#include <deque>
#include <exception>
#include <list>
#include <vector>

#include "interp/exec/crew.h"

namespace truetile::interp {

class Stream final : private Port, private Queue {
 public:
  // The top level. Its dispatches go to `ranks`.
  Stream(Crew& crew, Effects& effects, std::list<Stream>& ranks);
  Stream(Crew& crew, Effects& effects, Launch dispatch);

  Task& driver() { return driver_; }
  const Launch& dispatch() const { return dispatch_; }
  bool finished() const { return driver_.state() == TaskState::kFinished && waiting_.empty(); }

  // Runs until it ends or must wait for another stream. Gives whether it did anything.
  bool Advance();

  // The blocks of a launch that waits at a barrier or for a signal.
  const std::deque<Task>& blocks() const { return blocks_; }

 private:
  bool Read(Access read) override;
  void Write(Access write) override;
  void Report(Finding finding) override;
  std::optional<int64_t> Submit(Launch& launch) override;
  bool HasWaitingTasks() const override { return !waiting_.empty(); }
  bool HasBusyRanks() const override { return ranks_ != nullptr && !ranks_->empty(); }

  bool RunWaiting();
  bool RunSuspendable();
  void SetChanging(bool changing) const;

  Crew& crew_;
  Effects& effects_;
  std::list<Stream>* ranks_ = nullptr;
  Launch dispatch_;
  Task driver_;
  int64_t next_task_id_ = 0;
  // One launch, or one-block launches of a single routine that threads can share.
  std::vector<Launch> waiting_;
  std::deque<Task> blocks_;
  // What the driver reported or threw after those launches, which come first.
  std::vector<Finding> held_findings_;
  std::exception_ptr held_fault_;
};

}  // namespace truetile::interp
