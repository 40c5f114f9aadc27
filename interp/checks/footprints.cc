#include "interp/checks/footprints.h"

#include <algorithm>
#include <utility>

namespace truetile::interp {

const Interval& Footprints::Search::Widen(TaskGraph::Node asker, const Interval& hull) {
  if (std::exchange(node, asker) != asker) return range = hull;
  range.Include(hull);
  const int64_t length = range.end - range.begin;
  return range = {range.begin - length, range.end + length};
}

Interval Footprints::Near(const Interval& hull) const {
  constexpr int64_t kFewRoots = 32;
  return roots_.size() <= kFewRoots ? kEverywhere : hull;
}

Footprints::Footprint& Footprints::NewFootprint(TaskGraph::Node node) {
  if (!all_.empty()) roots_.Insert(all_.back().hull, static_cast<Number>(all_.size() - 1));
  return all_.emplace_back(Footprint{node, static_cast<uint32_t>(traces_.size())});
}

std::span<Trace> Footprints::TracesOf(Number number) {
  const size_t end = number + 1 < std::ssize(all_) ? all_[number + 1].first_trace : traces_.size();
  return std::span(traces_).first(end).subspan(all_[number].first_trace);
}

Trace& Footprints::NewTrace(const Access& access, TaskGraph::Node node) {
  if (traces_.size() == traces_.capacity()) asked_ = {};  // what it found is about to move
  return traces_.emplace_back(*access.buffer, node, access.op);
}

void Footprints::GatherWithin(TaskGraph::Node node, const Interval& range, TaskGraph& graph) {
  Footprint& own = Own(node);
  roots_.Visit(range, [&](const Interval& hull, Number root) {
    if (!graph.Precedes(all_[root].node, node)) return false;
    all_[root].next_beside = std::exchange(own.first_below, root);
    own.hull.Include(hull);
    return true;
  });
}

void Footprints::FindUnordered(TaskGraph::Node node, const Interval& range, TaskGraph& graph) {
  std::vector<Number> found;
  const auto consider = [&](Number number) {
    if (all_[number].hull.Meets(range) && !graph.Precedes(all_[number].node, node))
      found.push_back(number);
  };
  consider(static_cast<Number>(all_.size() - 1));
  roots_.Visit(range, [&](const Interval& /*hull*/, Number root) {
    consider(root);
    return false;
  });
  for (size_t next = 0; next < found.size();) {
    const Footprint& above = all_[found[next++]];
    for (Number at = above.first_below; at != kNone; at = all_[at].next_beside) consider(at);
  }
  // A race is reported with the latest of them, to which an edge may order the others too.
  std::ranges::sort(found, std::greater());
  unordered_.clear();
  for (const Number number : found) {
    for (Trace& trace : TracesOf(number)) unordered_.push_back(&trace);
  }
}

}  // namespace truetile::interp
