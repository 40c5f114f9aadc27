// What one thread has while it shares a course. Its storage never passes to another thread.
#pragma once

#include <deque>
#include <limits>
#include <memory>

#include "interp/exec/dealer.h"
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

// Blocks that a thread has been dealt, in the order of their turns.
struct Track {
  static constexpr int64_t kNoWork = std::numeric_limits<int64_t>::max();
  static constexpr int64_t kMaxWaitingBytes = int64_t{4} << 20;

  std::deque<Attempt> waiting;
  int64_t waiting_bytes = 0;
  std::deque<Share> postponed;  // these can run only in their turns
  Share unstarted;

  bool CanGoOn() const { return !waiting.empty() && waiting.back().can_go_on; }
  bool HasRoom() const { return waiting.size() < 2 || waiting_bytes < kMaxWaitingBytes; }
  bool WantsShare() const { return unstarted.empty() && !CanGoOn() && HasRoom(); }
  bool IsDone() const { return waiting.empty() && postponed.empty() && unstarted.empty(); }
  // The block that it can work on without the turn.
  int64_t NextWork() const {
    if (CanGoOn()) return waiting.back().number;
    return HasRoom() && !unstarted.empty() ? unstarted.next : kNoWork;
  }
  void Clear() {
    waiting.clear();
    waiting_bytes = 0;
    postponed.clear();
    unstarted = {};
  }
};

struct Lane {
  Lane(const Program& program, const simd::Kernels* kernels, Pulse& pulse, bool is_caller)
      : worker(kernels, pulse, is_caller), task(std::make_unique<Task>(program, worker)) {}

  Worker worker;
  std::unique_ptr<Task> task;
  Track nearest;
  Track further;  // what it does when it would otherwise be idle
  Pace pace;
};

}  // namespace truetile::interp
