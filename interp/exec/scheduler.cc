#include "interp/exec/scheduler.h"

#include <algorithm>
#include <map>

#include "interp/exec/ordering.h"

namespace truetile::interp {
namespace {

std::string Describe(const Actor& actor) {
  std::string text = StrCat("block ", actor.block);
  if (!actor.task.empty()) text += StrCat(" of \"", actor.task, '"');
  return actor.rank == kNoRank ? text : StrCat(text, " on rank ", actor.rank);
}

}  // namespace

Scheduler::Scheduler(const Program& program, const RunOptions& options, Findings& findings,
                     std::vector<Observer*> observers)
    : findings_(findings),
      effects_(findings, std::move(observers)),
      crew_(program, options, effects_),
      top_level_(crew_, effects_, ranks_) {}

bool Scheduler::Run() {
  try {
    while (!top_level_.finished() || !ranks_.empty()) {
      if (!top_level_.Advance() && !AdvanceLowestRank() && !Overtake()) FailDeadlocked();
    }
    return true;
  } catch (const KernelFault& fault) {
    findings_.Add(fault.finding, fault.actor);
    return false;
  }
}

bool Scheduler::AdvanceLowestRank() {
  std::map<int64_t, std::list<Stream>::iterator> oldest;
  for (auto stream = ranks_.begin(); stream != ranks_.end(); ++stream) {
    oldest.emplace(stream->dispatch().rank, stream);
  }
  for (const auto& entry : oldest) {
    const auto stream = entry.second;
    const auto comes_first = [&](const Stream& other) {
      return DispatchFollows(stream->dispatch(), other.dispatch());
    };
    if (std::any_of(ranks_.begin(), stream, comes_first) || !stream->Advance()) continue;
    if (stream->finished()) ranks_.erase(stream);
    return true;
  }
  return false;
}

bool Scheduler::Overtake() {
  return top_level_.Overtake() || std::ranges::any_of(ranks_, &Stream::Overtake);
}

void Scheduler::FailDeadlocked() const {
  constexpr size_t kMaxListed = 16;
  std::vector<const Task*> waiters;
  const Task* ended = nullptr;
  const auto collect = [&](const Stream& stream) {
    for (const Task* block : stream.StartedBlocks()) {
      if (block->state() != TaskState::kFinished) {
        waiters.push_back(block);
      } else if (ended == nullptr) {
        ended = block;
      }
    }
  };
  collect(top_level_);
  std::ranges::for_each(ranks_, collect);

  const Task& first = *waiters.at(0);
  const auto is_signal = [](const Task* block) { return block->state() == TaskState::kWaiting; };
  if (std::ranges::none_of(waiters, is_signal) && ended != nullptr) {
    first.Fail(first.stopped_at(), {.code = codes::kDeadlock,
                                    .message = StrCat("this barrier waits for block ",
                                                      ended->actor().block, ", which has ended"),
                                    .help = "make every block pass the same number of barriers"});
  }
  Finding deadlock{.code = codes::kDeadlock,
                   .message = "every task that has not ended is waiting",
                   .help =
                       "check each peer, offset and expected count, and that the task which "
                       "signals does not depend on one that waits"};
  for (const Task* block : std::span(waiters).first(std::min(waiters.size(), kMaxListed))) {
    deadlock.notes.push_back(
        {StrCat(Describe(block->actor()), " waits ",
                is_signal(block) ? block->awaited().Describe() : "at a barrier"),
         block->stopped_at().op->location});
  }
  if (waiters.size() > kMaxListed) {
    deadlock.notes.push_back({StrCat(waiters.size() - kMaxListed, " more blocks wait")});
  }
  first.Fail(first.stopped_at(), std::move(deadlock));
}

}  // namespace truetile::interp
