// Hands out the blocks of a course to threads, each block once.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "interp/exec/course.h"

namespace truetile::interp {

// Consecutive blocks.
struct Share {
  int64_t next = 0;
  int64_t end = 0;

  bool empty() const { return next == end; }
};

// What the last block that a thread ran has cost.
struct Pace {
  const Routine* body = nullptr;
  int64_t work = 0;
};

// Each way of dealing gives shares in rising order. A share's first block can start by `turn`, and
// the share is empty if there is no such block.
class Dealer {
 public:
  Dealer(const Course& course, int threads) : course_(course), threads_(threads) {}

  // The first block that has not been dealt, or else the length.
  int64_t first() const { return first_.load(std::memory_order_relaxed); }

  // Deals from that block on.
  Share DealFirst(int64_t turn, const Pace& pace);
  // Deals from beyond all that has been dealt, and skips launches that cannot start.
  Share DealFurther(int64_t turn, const Pace& pace);

 private:
  Share& FirstUndealt() { return skipped_.empty() ? rest_ : skipped_.front(); }
  Share CutFrom(Share& undealt, const Pace& pace);

  const Course& course_;
  int threads_;
  std::mutex mutex_;
  std::deque<Share> skipped_;
  Share rest_{0, course_.length()};
  std::atomic<int64_t> first_ = 0;
  // Before this turn no launch in the rest can start, so idle threads leave the lock alone.
  std::atomic<int64_t> rest_opens_at_ = 0;
};

}  // namespace truetile::interp
