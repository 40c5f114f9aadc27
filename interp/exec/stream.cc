#include "interp/exec/stream.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "interp/exec/ordering.h"

namespace truetile::interp {
namespace {

constexpr size_t kMaxWaitingLaunches = 256;
constexpr size_t kMaxJobs = 4096;
// Code that follows a task which faults might never end.
constexpr int64_t kWorkAheadOfTasks = 1 << 24;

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

ReadPermit Stream::Read(const Access& read) { return effects_.Read(read); }
void Stream::Write(Access& write) { effects_.Write(write); }
void Stream::Mark(Sync sync) { effects_.Mark(sync); }

void Stream::Report(Finding finding) {
  if (jobs_.empty()) {
    effects_.Report(std::move(finding));
    return;
  }
  held_findings_.push_back(std::move(finding));
  if (!is_looking_ahead_) driver_.PauseAfter(0);
}

bool Stream::Joins(const Launch& launch) const {
  if (jobs_.size() != 1 || !held_findings_.empty()) return false;
  const std::vector<Launch>& others = jobs_.begin()->second.launches;
  if (others.size() == kMaxWaitingLaunches || others[0].body->may_wait || launch.body->may_wait) {
    return false;
  }
  return crew_.overlaps_launches() ? others[0].blocks > 0 : launch.IsBlockLike(others[0]);
}

void Stream::AddJob(Launch launch) {
  std::vector<int64_t> follows;
  for (const auto& [id, earlier] : jobs_) {
    if (TaskFollows(launch, earlier.launches[0])) follows.push_back(id);
  }
  Job& job = jobs_[launch.id];
  job.follows = std::move(follows);
  job.launches.push_back(std::move(launch));
}

std::optional<int64_t> Stream::Submit(Launch& launch) {
  const auto accept = [&] {
    launch.id = next_task_id_++;
    effects_.Announce(launch);
    return launch.id;
  };
  if (launch.body->is_dispatch) {
    if (!jobs_.empty()) return std::nullopt;
    const int64_t id = accept();
    ranks_->emplace_back(crew_, effects_, std::move(launch));
    return id;
  }
  const bool is_wanted_now = std::exchange(is_looking_ahead_, false);
  if (!is_wanted_now && launch.blocks == 0) {
    // It only passes on its dependencies, which matter once an earlier task can be overtaken.
    if (!jobs_.empty() && jobs_.begin()->second.launches[0].body->may_wait) return std::nullopt;
    return accept();
  }
  const bool joins = !is_wanted_now && Joins(launch);
  if (!joins && !is_wanted_now && IsBusy()) return std::nullopt;
  const int64_t id = accept();
  if (joins) {
    jobs_.begin()->second.launches.push_back(std::move(launch));
  } else {
    AddJob(std::move(launch));
    if (!is_wanted_now) driver_.PauseAfter(kWorkAheadOfTasks);
  }
  return id;
}

void Stream::ResumeDriver() {
  effects_.BeginTurn(driver_.actor());
  try {
    driver_.Resume(*this);
  } catch (const KernelFault&) {
    held_fault_ = std::current_exception();
  }
}

bool Stream::Advance() {
  bool progressed = false;
  for (;;) {
    progressed = RunJobs() || progressed;
    if (!jobs_.empty()) return progressed;
    effects_.BeginTurn(driver_.actor());
    for (Finding& finding : std::exchange(held_findings_, {})) effects_.Report(std::move(finding));
    if (held_fault_) std::rethrow_exception(held_fault_);
    if (driver_.state() == TaskState::kFinished) return progressed;

    const int64_t submitted = next_task_id_;
    ResumeDriver();
    // With no task of its own to run, a paused driver is waiting for the ranks.
    if (!held_fault_ && driver_.state() == TaskState::kPaused && jobs_.empty()) {
      return progressed || next_task_id_ > submitted;
    }
    progressed = true;
  }
}

bool Stream::TakeNextLaunch() {
  if (held_fault_ || driver_.state() == TaskState::kFinished || jobs_.size() == kMaxJobs) {
    return false;
  }
  is_looking_ahead_ = true;
  ResumeDriver();
  return !std::exchange(is_looking_ahead_, false);
}

bool Stream::Overtake() {
  if (jobs_.empty()) return false;
  std::set<int64_t> stuck{jobs_.begin()->first};
  for (auto at = jobs_.begin(); std::next(at) != jobs_.end() || TakeNextLaunch();) {
    const auto& [id, job] = *++at;
    if (job.is_admitted ||
        std::ranges::any_of(job.follows, [&](int64_t other) { return stuck.contains(other); })) {
      stuck.insert(id);
    } else if (job.launches[0].body->may_signal) {
      Admit(id);
      return true;
    }
  }
  return false;
}

void Stream::Admit(int64_t id) {
  std::set<int64_t> needed{id};
  for (auto& [other, job] : std::views::reverse(jobs_)) {
    if (!needed.contains(other)) continue;
    job.is_admitted = true;
    needed.insert(job.follows.begin(), job.follows.end());
  }
}

std::vector<const Task*> Stream::StartedBlocks() const {
  std::vector<const Task*> blocks;
  for (const auto& entry : jobs_) {
    for (const Task& block : entry.second.blocks) blocks.push_back(&block);
  }
  return blocks;
}

bool Stream::RunJobs() {
  const auto is_pending = [&](int64_t id) { return jobs_.contains(id); };
  bool progressed = false;
  for (auto at = jobs_.begin(); at != jobs_.end();) {
    Job& job = at->second;
    const bool has_turn =
        at == jobs_.begin() || (job.is_admitted && std::ranges::none_of(job.follows, is_pending));
    if (has_turn) progressed = Run(job) || progressed;
    at = has_turn && job.blocks.empty() ? jobs_.erase(at) : std::next(at);
  }
  return progressed;
}

bool Stream::Run(Job& job) {
  if (job.launches[0].blocks == 0) return true;
  bool progressed = true;
  if (job.launches[0].body->may_wait) {
    progressed = RunSuspendable(job);
  } else {
    crew_.Run(job.launches);
  }
  effects_.BeginPhase(1);
  return progressed;
}

bool Stream::RunSuspendable(Job& job) {
  const Launch& launch = job.launches[0];
  std::deque<Task>& blocks = job.blocks;
  while (std::ssize(blocks) < launch.blocks) {
    const int64_t block = std::ssize(blocks);
    blocks.emplace_back(crew_.program(), crew_.worker()).Start(launch, block);
  }
  const auto all_are = [&](TaskState state) {
    return std::ranges::count(blocks, state, &Task::state) == launch.blocks;
  };
  effects_.BeginPhase(launch.blocks);
  for (bool progressed = false;; progressed = true) {
    if (const auto block = std::ranges::find_if(blocks, &Task::CanRun); block != blocks.end()) {
      // A signal may order any of the accesses before it, so none is compared with those after.
      if (block->state() == TaskState::kWaiting) {
        effects_.BeginPhase(launch.blocks);
        effects_.Wake(*block);
        block->Wake();
      }
      crew_.RunInTurn(*block);
    } else if (all_are(TaskState::kAtBarrier)) {
      effects_.BeginPhase(launch.blocks);
      for (Task& waiter : blocks) waiter.Wake();
    } else {
      if (all_are(TaskState::kFinished)) blocks.clear();
      return progressed;
    }
  }
}

}  // namespace truetile::interp
