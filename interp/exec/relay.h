// How threads share the blocks of a course.
#pragma once

#include <atomic>
#include <exception>

#include "interp/exec/effects.h"
#include "interp/exec/lane.h"

namespace truetile::interp {

// The turn passes from block to block in the order of the canonical schedule, and only the thread
// that has it affects anything. The others run later blocks into journals, and each replays its own
// when their turns come. A block that has read what an earlier one then wrote runs again.
class Relay final : private Port {
 public:
  Relay(const Course& course, Effects& effects, int threads)
      : course_(course), effects_(effects), dealer_(course, threads) {}

  // Each thread calls it once, and the calling thread of the run gives its pulse.
  void Run(Lane& lane, Pulse* pulse) noexcept;
  // For when all have returned.
  void ThrowIfFailed() const;

 private:
  ReadPermit Read(const Access& read) override { return effects_.Read(read); }
  void Write(Access& write) override;
  void Mark(Sync sync) override { effects_.Mark(sync); }
  void Report(Finding finding) override { effects_.Report(std::move(finding)); }

  // Does the next thing that the lane can do. Gives false if there will be no more.
  bool Step(Lane& lane);
  // Gives false if the turn is not that of a block which waits for it in the track.
  bool UseTurn(Lane& lane, Track& track, int64_t turn);
  void Start(Lane& lane, Track& track, int64_t turn);
  // Previews the block before the leg, if that lets the leg start now.
  bool PreviewFor(Track& track, const Leg& leg, int64_t turn) const;
  void RunAhead(Lane& lane, Track& track, int64_t number, bool follows_preview);
  void GoOn(Track& track, Task& task);
  void RunInTurn(Lane& lane, int64_t number);
  void UndoPreviews(Track& track) const;
  void Commit(Lane& lane, Track& track);
  const Leg& BeginTurn(int64_t number);
  void EndTurn(int64_t number) { turn_.store(number + 1, std::memory_order_release); }

  const Course& course_;
  Effects& effects_;
  std::exception_ptr thrown_;
  std::atomic<int> busy_threads_ = 0;
  std::atomic<bool> has_failed_ = false;
  alignas(64) Dealer dealer_;
  alignas(64) std::atomic<int64_t> turn_ = 0;
  const Leg* leg_in_turn_ = nullptr;
};

}  // namespace truetile::interp
