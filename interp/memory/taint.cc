#include "interp/memory/taint.h"

#include <iterator>

namespace truetile::interp {

Taint::Runs::const_iterator Taint::From(int64_t offset) const {
  // Stores mostly come in the order of their addresses.
  if (runs_.empty() || runs_.rbegin()->second.end <= offset) return runs_.end();
  const auto after = runs_.upper_bound(offset);
  return after != runs_.begin() && std::prev(after)->second.end > offset ? std::prev(after) : after;
}

void Taint::Set(int64_t begin, const Run& run) {
  auto next = From(begin);
  while (next != runs_.end() && next->first < run.end) {
    const auto [old_begin, old] = *next;
    next = runs_.erase(next);
    if (old_begin < begin) runs_.emplace_hint(next, old_begin, Run{begin, old.origin, old.store});
    if (old.end > run.end) next = runs_.emplace_hint(next, run.end, old);
  }
  if (run.origin == kDefined) return;
  if (next != runs_.begin()) {
    const auto last = std::prev(next);
    const auto& [first, before] = *last;
    if (before.end == begin && before.origin == run.origin && before.store == run.store) {
      runs_.insert_or_assign(last, first, run);
      return;
    }
  }
  runs_.emplace_hint(next, begin, run);
}

}  // namespace truetile::interp
