#include "interp/exec/guard.h"

#include <algorithm>

#include "interp/exec/spin.h"

namespace truetile::interp {

Guard* Guard::Of(const Buffer& buffer, std::span<Guard* const> guards) {
  const auto found =
      std::ranges::find(guards, &buffer, [](const Guard* guard) { return &guard->buffer_; });
  return found == guards.end() ? nullptr : *found;
}

std::shared_lock<std::shared_mutex> Guard::LockToReadAhead() {
  auto lock = Spin<std::shared_lock>(mutex_);
  is_read_ahead_.store(true, std::memory_order_relaxed);
  return lock;
}

std::unique_lock<std::shared_mutex> Guard::LockToWrite(const Access& write) {
  auto lock = Spin<std::unique_lock>(mutex_);
  if (is_read_ahead_.load(std::memory_order_relaxed)) {
    write.ForEachStrip([&](const Strip& strip) { overwritten_.Add(strip); });
  }
  return lock;
}

bool Guard::IsStale(const Access& read) const {
  return read.AnyStrip([&](const Strip& strip) { return overwritten_.ContainsAny(strip); });
}

}  // namespace truetile::interp
