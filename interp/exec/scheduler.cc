#include "interp/exec/scheduler.h"

#include <algorithm>
#include <map>

namespace truetile::interp {
namespace {

// From the first byte of a view to just past its last.
std::pair<const std::byte*, const std::byte*> Reach(const TensorRef& view) {
  if (view.shape.Count() == 0) return {};
  Dims last = view.shape;
  for (int axis = 0; axis < last.rank(); ++axis) --last[axis];
  return {view.data, view.Address(last) + ByteSize(view.dtype)};
}

// Shared buffers are left to signals.
bool MustFollow(const Launch& later, const Launch& earlier) {
  bool must = later.rank == earlier.rank;
  later.ForEachView([&](const View& a, bool writes_a) {
    earlier.ForEachView([&](const View& b, bool writes_b) {
      if (must || a.buffer.get() != b.buffer.get() || a.buffer->is_shared()) return;
      const auto [a_begin, a_end] = Reach(a.elements);
      const auto [b_begin, b_end] = Reach(b.elements);
      must = (writes_a || writes_b) && a_begin < b_end && b_begin < a_end;
    });
  });
  return must;
}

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
      if (!top_level_.Advance() && !AdvanceLowestRank()) FailDeadlocked();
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
      return MustFollow(stream->dispatch(), other.dispatch());
    };
    if (std::any_of(ranks_.begin(), stream, comes_first) || !stream->Advance()) continue;
    if (stream->finished()) ranks_.erase(stream);
    return true;
  }
  return false;
}

void Scheduler::FailDeadlocked() const {
  constexpr size_t kMaxListed = 16;
  std::vector<const Task*> waiters;
  const Task* ended = nullptr;
  const auto collect = [&](const Stream& stream) {
    for (const Task& block : stream.blocks()) {
      if (block.state() != TaskState::kFinished) {
        waiters.push_back(&block);
      } else if (ended == nullptr) {
        ended = &block;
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
                       "check each peer, offset and expected count; a rank's tasks run in the "
                       "order of their launches, so a signal must not come from a later one"};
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
