// What one thread needs to run tasks.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "interp/interpreter.h"
#include "interp/memory/access.h"
#include "interp/tiles/pool.h"

namespace truetile::interp {

// The caller's means of watching, serving and stopping a run.
class Pulse {
 public:
  explicit Pulse(const RunOptions& options) : options_(options) {}

  // Only for the calling thread: polls if it is time to.
  void Beat();
  bool interrupted() const { return interrupted_.load(std::memory_order_relaxed); }
  const Host& host() const { return options_.host; }
  bool checks_laws() const { return options_.check_laws; }
  bool observes() const { return options_.observes; }
  Stepper* stepper() const { return options_.stepper; }
  Progress& progress() { return progress_; }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{50};

  const RunOptions& options_;
  Clock::time_point next_poll_ = Clock::now() + kInterval;
  std::atomic<bool> interrupted_ = false;
  Progress progress_{};
};

// Aligned so that two workers share no cache line.
class alignas(64) Worker {
 public:
  // Without kernels, each op runs its scalar reference.
  Worker(const simd::Kernels* kernels, Pulse& pulse, bool is_caller)
      : kernels_(kernels),
        pulse_(pulse),
        is_caller_(is_caller),
        takes_shortcuts_(kernels != nullptr && pulse.stepper() == nullptr) {}

  Pool& pool() { return pool_; }
  // Making an Access takes longer than a small load or store, so those share this one. It lasts
  // until the next of them.
  Access& box_access() { return box_access_; }
  const simd::Kernels* kernels() const { return kernels_; }
  // Whether a handler may skip the general way, which is the reference's and a stepper's.
  bool takes_shortcuts() const { return takes_shortcuts_; }
  bool checks_laws() const { return pulse_.checks_laws(); }
  bool observes() const { return pulse_.observes(); }
  Stepper* stepper() const { return pulse_.stepper(); }
  int64_t work() const { return work_; }

  // Only for the calling thread's worker.
  void CallHost(const std::string& name, std::span<const Argument> arguments) const;

  // Counts work, in elements, and gives the total. Throws once the run is interrupted.
  int64_t Advance(int64_t work) {
    const int64_t total = work_ += work;
    if (total >= next_check_) CheckPulse();
    return total;
  }

 private:
  static constexpr int64_t kWorkBetweenChecks = 1 << 14;

  [[gnu::cold]] void CheckPulse();

  Pool pool_;
  Access box_access_;
  const simd::Kernels* kernels_;
  Pulse& pulse_;
  bool is_caller_;
  bool takes_shortcuts_;
  int64_t work_ = 0;
  int64_t next_check_ = kWorkBetweenChecks;
};

}  // namespace truetile::interp
