#include "interp/memory/taint.h"

#include <iterator>

namespace truetile::interp {

Taint::Runs::const_iterator Taint::From(int64_t offset) const {
  const auto after = runs_.upper_bound(offset);
  return after != runs_.begin() && std::prev(after)->second.end > offset ? std::prev(after) : after;
}

void Taint::Set(int64_t begin, const Run& run) {
  for (auto old = From(begin); old != runs_.end() && old->first < run.end;) {
    const auto [old_begin, old_run] = *old;
    old = runs_.erase(old);
    if (old_begin < begin) runs_.emplace(old_begin, Run{begin, old_run.origin, old_run.store});
    if (old_run.end > run.end) runs_.emplace(run.end, old_run);
  }
  if (run.origin == kDefined) return;
  const auto next = runs_.lower_bound(begin);
  Run* const before = next == runs_.begin() ? nullptr : &std::prev(next)->second;
  if (before != nullptr && before->end == begin && before->origin == run.origin &&
      before->store == run.store) {
    before->end = run.end;
  } else {
    runs_.emplace_hint(next, begin, run);
  }
}

}  // namespace truetile::interp
