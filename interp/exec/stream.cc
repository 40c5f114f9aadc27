#include "interp/exec/stream.h"

#include <algorithm>

namespace truetile::interp {
namespace {

constexpr size_t kMaxWaitingLaunches = 256;

}  // namespace

Stream::Stream(Crew& crew, Effects& effects, std::list<Stream>& ranks)
    : crew_(crew), effects_(effects), ranks_(&ranks), driver_(crew.program(), crew.worker(), this) {
  driver_.Start(crew.program().entry());
}

Stream::Stream(Crew& crew, Effects& effects, Launch dispatch)
    : crew_(crew),
      effects_(effects),
      dispatch_(std::move(dispatch)),
      driver_(crew.program(), crew.worker(), this) {
  driver_.Start(dispatch_, kNoBlock);
}

bool Stream::Read(Access read) { return effects_.Read(std::move(read)); }
void Stream::Write(Access write) { effects_.Write(std::move(write)); }

void Stream::Report(Finding finding) {
  if (waiting_.empty()) {
    effects_.Report(std::move(finding));
  } else {
    held_findings_.push_back(std::move(finding));
    driver_.PauseAfter(0);
  }
}

std::optional<int64_t> Stream::Submit(Launch& launch) {
  if (launch.body->is_dispatch) {
    if (!waiting_.empty()) return std::nullopt;
    ranks_->emplace_back(crew_, effects_, std::move(launch));
  } else if (launch.blocks > 0) {
    const bool joins = !waiting_.empty() && waiting_.size() < kMaxWaitingLaunches &&
                       waiting_[0].body == launch.body && !launch.body->may_wait &&
                       waiting_[0].blocks == 1 && launch.blocks == 1 && held_findings_.empty();
    if (HasBusyRanks() || !(waiting_.empty() || joins)) return std::nullopt;
    waiting_.push_back(std::move(launch));
  }
  return next_task_id_++;
}

bool Stream::Advance() {
  bool progressed = false;
  for (;;) {
    if (!waiting_.empty()) progressed = RunWaiting() || progressed;
    if (!waiting_.empty()) return progressed;
    effects_.BeginTurn(driver_.actor());
    for (Finding& finding : std::exchange(held_findings_, {})) effects_.Report(std::move(finding));
    if (held_fault_) std::rethrow_exception(held_fault_);
    if (driver_.state() == TaskState::kFinished) return progressed;

    const int64_t submitted = next_task_id_;
    try {
      // With no task of its own to run, a paused driver is waiting for the ranks.
      if (driver_.Resume(*this) == TaskState::kPaused && waiting_.empty()) {
        return progressed || next_task_id_ > submitted;
      }
    } catch (const KernelFault&) {
      held_fault_ = std::current_exception();
    }
    progressed = true;
  }
}

void Stream::SetChanging(bool changing) const {
  for (const Launch& launch : waiting_) {
    launch.ForEachView([&](const View& view, bool is_written) {
      if (is_written) view.buffer->set_changing(changing);
    });
  }
}

bool Stream::RunWaiting() {
  SetChanging(true);
  bool progressed = true;
  if (waiting_[0].body->may_wait) {
    progressed = RunSuspendable();
  } else {
    crew_.Run(waiting_);
  }
  effects_.BeginPhase(1);
  SetChanging(false);
  if (blocks_.empty()) waiting_.clear();
  return progressed;
}

bool Stream::RunSuspendable() {
  const Launch& launch = waiting_[0];
  while (std::ssize(blocks_) < launch.blocks) {
    const int64_t block = std::ssize(blocks_);
    blocks_.emplace_back(crew_.program(), crew_.worker()).Start(launch, block);
  }
  const auto all_are = [&](TaskState state) {
    return std::ranges::count(blocks_, state, &Task::state) == launch.blocks;
  };
  effects_.BeginPhase(launch.blocks);
  for (bool progressed = false;; progressed = true) {
    if (const auto block = std::ranges::find_if(blocks_, &Task::CanRun); block != blocks_.end()) {
      // A signal may order any of the accesses before it, so none is compared with those after.
      if (block->state() == TaskState::kWaiting) {
        effects_.BeginPhase(launch.blocks);
        block->Wake();
      }
      crew_.RunInTurn(*block);
    } else if (all_are(TaskState::kAtBarrier)) {
      effects_.BeginPhase(launch.blocks);
      for (Task& waiter : blocks_) waiter.Wake();
    } else {
      if (all_are(TaskState::kFinished)) blocks_.clear();
      return progressed;
    }
  }
}

}  // namespace truetile::interp
