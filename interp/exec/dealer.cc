#include "interp/exec/dealer.h"

#include <algorithm>

#include "interp/exec/spin.h"

namespace truetile::interp {

Share Dealer::DealFirst(int64_t turn, const Pace& pace) {
  const auto can_start = [&](int64_t number) {
    return number < course_.length() && course_.LegOf(number).EarliestTurn(number) <= turn;
  };
  if (!can_start(first())) return {};
  const auto lock = Spin<std::unique_lock>(mutex_);
  if (!can_start(first())) return {};
  return CutFrom(FirstUndealt(), pace);
}

Share Dealer::DealFurther(int64_t turn, const Pace& pace) {
  if (turn < rest_opens_at_.load(std::memory_order_relaxed)) return {};
  const auto lock = Spin<std::unique_lock>(mutex_);
  int64_t soonest = course_.length() + 1;
  for (int64_t number = rest_.next; number < rest_.end;) {
    const Leg& leg = course_.LegOf(number);
    soonest = std::min(soonest, leg.EarliestTurn(number));
    if (soonest <= turn) {
      if (number > rest_.next) skipped_.push_back({std::exchange(rest_.next, number), number});
      return CutFrom(rest_, pace);
    }
    number = leg.end();
  }
  rest_opens_at_.store(soonest, std::memory_order_relaxed);
  return {};
}

Share Dealer::CutFrom(Share& undealt, const Pace& pace) {
  // Passing the turn moves the checks' state to another core's cache, so small blocks go in runs.
  constexpr int64_t kWorkOfShare = 1 << 18;
  const int64_t start = undealt.next;
  const Leg& leg = course_.LegOf(start);
  const int64_t left = (leg.launch.blocks > 1 ? leg.end() : undealt.end) - start;
  const int64_t wanted = leg.launch.body == pace.body ? kWorkOfShare / pace.work : 1;
  const int64_t size = std::min(wanted, left / threads_ / 2);
  int64_t end = start + 1;
  while (end < start + size && course_.LegOf(end).launch.body == leg.launch.body) ++end;
  // A block that must follow the one before it finds that one's results in this core's cache.
  end = undealt.next = std::min(course_.NextEarlyBlock(end), undealt.end);
  if (!skipped_.empty() && skipped_.front().empty()) skipped_.pop_front();
  first_.store(FirstUndealt().next, std::memory_order_relaxed);
  return {start, end};
}

}  // namespace truetile::interp
