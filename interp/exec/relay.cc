#include "interp/exec/relay.h"

#include <algorithm>
#include <thread>

namespace truetile::interp {
namespace {

constexpr int64_t kBytesOfJournal = 1 << 10;
constexpr int64_t kBytesOfRegisters = 1 << 18;

}  // namespace

void Relay::Run(Lane& lane, Pulse* pulse) noexcept {
  const int64_t done_before = pulse != nullptr ? pulse->progress().blocks_done : 0;
  const auto beat = [&] {
    if (pulse == nullptr) return;
    const int64_t turn = turn_.load(std::memory_order_relaxed);
    pulse->progress().task = course_.LegOf(std::min(turn, course_.length() - 1)).launch.body->name;
    pulse->progress().blocks_done = done_before + turn;
    pulse->Beat();
  };
  ++busy_threads_;
  try {
    do {
      beat();
    } while (!has_failed_ && Step(lane));
  } catch (...) {
    if (!has_failed_.exchange(true)) thrown_ = std::current_exception();
  }
  lane.nearest.Clear();
  lane.further.Clear();
  --busy_threads_;
  // Waiting at OpenMP's barrier instead would leave nobody to notice an interrupt.
  for (; pulse != nullptr && busy_threads_ > 0; std::this_thread::yield()) beat();
  beat();
}

void Relay::ThrowIfFailed() const {
  if (thrown_) std::rethrow_exception(thrown_);
}

bool Relay::Step(Lane& lane) {
  const int64_t turn = turn_.load(std::memory_order_acquire);
  Track& nearest = lane.nearest;
  Track& further = lane.further;
  if (UseTurn(lane, nearest, turn) || UseTurn(lane, further, turn)) return true;
  // The nearest track holds only blocks before those that are not dealt. So it is empty, and takes
  // the block, when the turn comes to one of those.
  if (nearest.WantsShare() && dealer_.first() < further.NextWork()) {
    nearest.unstarted = dealer_.DealFirst(turn, lane.pace);
  }
  if (further.WantsShare() && nearest.NextWork() == Track::kNoWork) {
    further.unstarted = dealer_.DealFurther(turn, lane.pace);
  }
  Track& track = nearest.NextWork() < further.NextWork() ? nearest : further;
  if (track.CanGoOn()) {
    GoOn(track, *track.waiting.back().unfinished);
  } else if (track.NextWork() != Track::kNoWork) {
    Start(lane, track, turn);
  } else if (nearest.IsDone() && further.IsDone() && dealer_.first() == course_.length()) {
    return false;
  } else {
    std::this_thread::yield();
  }
  return true;
}

bool Relay::UseTurn(Lane& lane, Track& track, int64_t turn) {
  if (!track.waiting.empty() && track.waiting.front().number == turn) {
    Commit(lane, track);
    return true;
  }
  if (track.postponed.empty() || track.postponed.front().next != turn) return false;
  RunInTurn(lane, track.postponed.front().next++);
  if (track.postponed.front().empty()) track.postponed.pop_front();
  return true;
}

void Relay::Start(Lane& lane, Track& track, int64_t turn) {
  Share& share = track.unstarted;
  const int64_t number = share.next++;
  const Leg& leg = course_.LegOf(number);
  const bool is_early = leg.EarliestTurn(number) > turn;
  if (is_early && !PreviewFor(track, leg, turn)) {
    share.next = std::min(leg.end(), share.end);
    track.postponed.push_back({number, share.next});
    return;
  }
  const int64_t work_before = lane.worker.work();
  number == turn ? RunInTurn(lane, number) : RunAhead(lane, track, number, is_early);
  lane.pace = {leg.launch.body, lane.worker.work() - work_before};
}

bool Relay::PreviewFor(Track& track, const Leg& leg, int64_t turn) const {
  if (leg.series.is_first || leg.RunsInTurn() || leg.series.earliest_turn > turn ||
      track.waiting.empty()) {
    return false;
  }
  Attempt& last = track.waiting.back();
  const SeriesRole& role = course_.LegOf(last.number).series;
  if (last.number != leg.first - 1 || last.unfinished || !role.may_preview ||
      !(role.is_first || last.follows_preview)) {
    return false;
  }
  last.journal.Preview();
  last.is_previewed = true;
  return true;
}

void Relay::RunAhead(Lane& lane, Track& track, int64_t number, bool follows_preview) {
  Attempt& attempt = track.waiting.emplace_back();
  attempt.number = number;
  attempt.follows_preview = follows_preview;
  const Leg& leg = course_.LegOf(number);
  Task& task = *lane.task;
  task.Start(leg.launch, number - leg.first);
  GoOn(track, task);
  if (task.state() != TaskState::kFinished) {
    attempt.unfinished =
        std::exchange(lane.task, std::make_unique<Task>(task.program(), lane.worker));
  }
}

void Relay::GoOn(Track& track, Task& task) {
  Attempt& attempt = track.waiting.back();
  attempt.can_go_on = attempt.journal.Record(task, course_.LegOf(attempt.number).guards);
  const bool has_registers = task.state() != TaskState::kFinished;
  track.waiting_bytes -= attempt.bytes;
  attempt.bytes =
      kBytesOfJournal + attempt.journal.bytes() + (has_registers ? kBytesOfRegisters : 0);
  track.waiting_bytes += attempt.bytes;
  if (!has_registers) attempt.unfinished.reset();
}

const Leg& Relay::BeginTurn(int64_t number) {
  const Leg& leg = *(leg_in_turn_ = &course_.LegOf(number));
  if (number == leg.first) effects_.BeginPhase(leg.launch.blocks);
  effects_.BeginTurn(leg.launch.ActorOf(number - leg.first));
  return leg;
}

void Relay::RunInTurn(Lane& lane, int64_t number) {
  const Leg& leg = BeginTurn(number);
  lane.task->Start(leg.launch, number - leg.first);
  lane.task->Resume(*this);
  EndTurn(number);
}

// All at once, since a stored tile may still lie in the scratch that it was loaded from. The rest
// of the series commits next, so no task sees what is undone.
void Relay::UndoPreviews(Track& track) const {
  for (Attempt& attempt : track.waiting) {
    if (!std::exchange(attempt.is_previewed, false)) return;
    std::ranges::for_each(course_.LegOf(attempt.number).series.blanks, &Buffer::Blank);
  }
}

void Relay::Commit(Lane& lane, Track& track) {
  Attempt& attempt = track.waiting.front();
  if (attempt.journal.IsStale()) {  // never one that was previewed, since that shares no guard
    course_.LegOf(attempt.number).has_dependent_blocks = true;
    RunInTurn(lane, attempt.number);
  } else {
    UndoPreviews(track);
    BeginTurn(attempt.number);
    attempt.journal.Replay(*this);
    if (attempt.unfinished) attempt.unfinished->Resume(*this);
    EndTurn(attempt.number);
  }
  track.waiting_bytes -= attempt.bytes;
  track.waiting.pop_front();
}

void Relay::Write(Access& write) {
  Guard* const guard = Guard::Of(*write.buffer, leg_in_turn_->guards);
  const auto lock =
      guard != nullptr ? guard->LockToWrite(write) : std::unique_lock<std::shared_mutex>();
  effects_.Write(write);
}

}  // namespace truetile::interp
