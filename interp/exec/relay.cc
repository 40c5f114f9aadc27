#include "interp/exec/relay.h"

#include <algorithm>
#include <thread>

namespace truetile::interp {
namespace {

// Passing the turn moves the checks' state to another core's cache, so small blocks go in runs.
constexpr int64_t kWorkOfShare = 1 << 18;
constexpr int64_t kMaxWaitingBytes = int64_t{4} << 20;
constexpr int64_t kBytesOfJournal = 1 << 10;
constexpr int64_t kBytesOfRegisters = 1 << 18;

bool HasRoom(const Lane& lane) {
  return lane.waiting.size() < 2 || lane.waiting_bytes < kMaxWaitingBytes;
}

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
    Agenda agenda;
    do {
      beat();
    } while (!has_failed_ && Step(lane, agenda));
  } catch (...) {
    if (!has_failed_.exchange(true)) thrown_ = std::current_exception();
  }
  lane.waiting.clear();
  lane.waiting_bytes = 0;
  --busy_threads_;
  // Waiting at OpenMP's barrier instead would leave nobody to notice an interrupt.
  for (; pulse != nullptr && busy_threads_ > 0; std::this_thread::yield()) beat();
  beat();
}

void Relay::ThrowIfFailed() const {
  if (thrown_) std::rethrow_exception(thrown_);
}

bool Relay::Step(Lane& lane, Agenda& agenda) {
  const int64_t turn = turn_.load(std::memory_order_acquire);
  std::deque<Share>& postponed = agenda.postponed;
  if (!lane.waiting.empty() && lane.waiting.front().number == turn) {
    Commit(lane);
  } else if (!postponed.empty() && postponed.front().next == turn) {
    RunInTurn(lane, postponed.front().next++);
    if (postponed.front().next == postponed.front().end) postponed.pop_front();
  } else if (!lane.waiting.empty() && lane.waiting.back().can_go_on) {
    GoOn(lane, lane.waiting.back(), *lane.waiting.back().unfinished);
  } else if (HasRoom(lane) && (agenda.share.next < agenda.share.end || Take(agenda, turn))) {
    Start(lane, agenda, turn);
  } else if (lane.waiting.empty() && postponed.empty() && taken_ == course_.length()) {
    return false;
  } else {
    std::this_thread::yield();
  }
  return true;
}

bool Relay::Take(Agenda& agenda, int64_t turn) {
  int64_t first = taken_.load(std::memory_order_relaxed);
  if (first == course_.length()) return false;
  const Leg& leg = course_.LegOf(first);
  if (leg.EarliestTurn(first) > turn) return false;
  const int64_t left = (leg.launch.blocks > 1 ? leg.end() : course_.length()) - first;
  const int64_t wanted = leg.launch.body == agenda.last_body ? kWorkOfShare / agenda.last_work : 1;
  const int64_t size = std::max<int64_t>(std::min(wanted, left / threads_ / 2), 1);
  int64_t end = first + 1;
  while (end < first + size && course_.LegOf(end).launch.body == leg.launch.body) ++end;
  // A block that must follow the one before it finds that one's results in this core's cache.
  end = course_.NextEarlyBlock(end);
  if (!taken_.compare_exchange_strong(first, end, std::memory_order_relaxed)) return false;
  agenda.share = {first, end};
  return true;
}

void Relay::Start(Lane& lane, Agenda& agenda, int64_t turn) {
  const int64_t number = agenda.share.next++;
  const Leg& leg = course_.LegOf(number);
  const bool is_early = leg.EarliestTurn(number) > turn;
  if (is_early && !PreviewFor(lane, leg, turn)) {
    agenda.share.next = std::min(leg.end(), agenda.share.end);
    agenda.postponed.push_back({number, agenda.share.next});
    return;
  }
  const int64_t work_before = lane.worker.work();
  number == turn ? RunInTurn(lane, number) : RunAhead(lane, leg, number, is_early);
  agenda.last_body = leg.launch.body;
  agenda.last_work = lane.worker.work() - work_before;
}

bool Relay::PreviewFor(Lane& lane, const Leg& leg, int64_t turn) const {
  if (leg.series.is_first || leg.RunsInTurn() || leg.series.earliest_turn > turn ||
      lane.waiting.empty()) {
    return false;
  }
  Attempt& last = lane.waiting.back();
  const SeriesRole& role = course_.LegOf(last.number).series;
  if (last.number != leg.first - 1 || last.unfinished || !role.may_preview ||
      !(role.is_first || last.follows_preview)) {
    return false;
  }
  last.journal.Preview();
  last.is_previewed = true;
  return true;
}

void Relay::RunAhead(Lane& lane, const Leg& leg, int64_t number, bool follows_preview) {
  Attempt& attempt =
      lane.waiting.emplace_back(Attempt{.number = number, .follows_preview = follows_preview});
  if (!lane.spare_journals.empty()) {
    attempt.journal = std::move(lane.spare_journals.back());
    lane.spare_journals.pop_back();
  }
  Task& task = *lane.task;
  task.Start(leg.launch, number - leg.first);
  GoOn(lane, attempt, task);
  if (task.state() != TaskState::kFinished) {
    attempt.unfinished =
        std::exchange(lane.task, std::make_unique<Task>(task.program(), lane.worker));
  }
}

void Relay::GoOn(Lane& lane, Attempt& attempt, Task& task) {
  attempt.can_go_on = attempt.journal.Record(task, course_.LegOf(attempt.number).guards);
  const bool has_registers = task.state() != TaskState::kFinished;
  lane.waiting_bytes -= attempt.bytes;
  attempt.bytes =
      kBytesOfJournal + attempt.journal.bytes() + (has_registers ? kBytesOfRegisters : 0);
  lane.waiting_bytes += attempt.bytes;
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
void Relay::UndoPreviews(Lane& lane) const {
  for (Attempt& attempt : lane.waiting) {
    if (!std::exchange(attempt.is_previewed, false)) return;
    std::ranges::for_each(course_.LegOf(attempt.number).series.blanks, &Buffer::Blank);
  }
}

void Relay::Commit(Lane& lane) {
  Attempt& attempt = lane.waiting.front();
  if (attempt.journal.IsStale()) {
    course_.LegOf(attempt.number).has_dependent_blocks = true;
    RunInTurn(lane, attempt.number);
  } else {
    UndoPreviews(lane);
    BeginTurn(attempt.number);
    attempt.journal.Replay(*this);
    if (attempt.unfinished) attempt.unfinished->Resume(*this);
    EndTurn(attempt.number);
  }
  attempt.journal.Clear();
  lane.spare_journals.push_back(std::move(attempt.journal));
  lane.waiting_bytes -= attempt.bytes;
  lane.waiting.pop_front();
}

void Relay::Write(Access& write) {
  Guard* const guard = Guard::Of(*write.buffer, leg_in_turn_->guards);
  const auto lock =
      guard != nullptr ? guard->LockToWrite(write) : std::unique_lock<std::shared_mutex>();
  effects_.Write(write);
}

}  // namespace truetile::interp
