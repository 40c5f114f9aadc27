// How threads share the blocks of a course.
#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <memory>
#include <vector>

#include "interp/exec/course.h"
#include "interp/exec/effects.h"
#include "interp/exec/journal.h"

namespace truetile::interp {

// A block that has run ahead of its turn.
struct Attempt {
  int64_t number = 0;
  int64_t bytes = 0;  // roughly the memory that it holds
  Journal journal;
  std::unique_ptr<Task> unfinished;
  bool can_go_on = false;
  bool follows_preview = false;
  bool is_previewed = false;
};

// What one thread has. Its storage never passes to another.
struct Lane {
  Lane(const Program& program, const simd::Kernels* kernels, Pulse& pulse, bool is_caller)
      : worker(kernels, pulse, is_caller), task(std::make_unique<Task>(program, worker)) {}

  Worker worker;
  std::unique_ptr<Task> task;
  std::deque<Attempt> waiting;  // in the order of their turns
  std::vector<Journal> spare_journals;
  int64_t waiting_bytes = 0;
};

// The turn passes from block to block in the order of the canonical schedule, and only the thread
// that has it affects anything. The others run later blocks into journals, and each replays its own
// when their turns come. A block that has read what an earlier one then wrote runs again.
class Relay final : private Port {
 public:
  Relay(const Course& course, Effects& effects, int threads)
      : course_(course), effects_(effects), threads_(threads) {}

  // Each thread calls it once, and the calling thread of the run gives its pulse.
  void Run(Lane& lane, Pulse* pulse) noexcept;
  // For when all have returned.
  void ThrowIfFailed() const;

 private:
  // Consecutive blocks that a thread has taken, and not yet started.
  struct Share {
    int64_t next = 0;
    int64_t end = 0;
  };
  // What a thread has still to do, and what the last block that it ran has cost.
  struct Agenda {
    Share share;
    std::deque<Share> postponed;  // blocks that can run only in their turns
    const Routine* last_body = nullptr;
    int64_t last_work = 0;
  };

  ReadPermit Read(const Access& read) override { return effects_.Read(read); }
  void Write(Access& write) override;
  void Mark(Sync sync) override { effects_.Mark(sync); }
  void Report(Finding finding) override { effects_.Report(std::move(finding)); }

  // Does the next thing that the lane can do. Gives false if there will be no more.
  bool Step(Lane& lane, Agenda& agenda);
  bool Take(Agenda& agenda, int64_t turn);
  void Start(Lane& lane, Agenda& agenda, int64_t turn);
  // Previews the block before the leg, if that lets the leg start now.
  bool PreviewFor(Lane& lane, const Leg& leg, int64_t turn) const;
  void RunAhead(Lane& lane, const Leg& leg, int64_t number, bool follows_preview);
  void GoOn(Lane& lane, Attempt& attempt, Task& task);
  void RunInTurn(Lane& lane, int64_t number);
  void UndoPreviews(Lane& lane) const;
  void Commit(Lane& lane);
  const Leg& BeginTurn(int64_t number);
  void EndTurn(int64_t number) { turn_.store(number + 1, std::memory_order_release); }

  const Course& course_;
  Effects& effects_;
  int threads_;
  std::exception_ptr thrown_;
  std::atomic<int> busy_threads_ = 0;
  std::atomic<bool> has_failed_ = false;
  alignas(64) std::atomic<int64_t> taken_ = 0;
  alignas(64) std::atomic<int64_t> turn_ = 0;
  const Leg* leg_in_turn_ = nullptr;
};

}  // namespace truetile::interp
