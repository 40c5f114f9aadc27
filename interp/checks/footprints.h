// What earlier tasks have done to one buffer, in one way.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "interp/checks/trace.h"

namespace truetile::interp {

// From the first byte that an access touches to just past its last.
inline Interval HullOf(const Access& access) {
  Interval hull;
  access.ForEachStrip([&](const Strip& strip) { hull.Include({strip.begin, strip.end()}); });
  return hull;
}

// A forest, in which each footprint follows those below it. So whatever follows a root need not
// look under it, and a chain of tasks costs one look each. Tasks that nothing orders are many
// roots, of which an access looks only at those near its own bytes.
class Footprints {
 public:
  bool empty() const { return all_.empty(); }
  void Add(const Access& access, const Interval& hull, TaskGraph::Node node) {
    if (asked_.node != node) asked_ = {};
    Footprint& own = Own(node);
    own.hull.Include(hull);
    const auto known =
        std::ranges::find(traces_.begin() + own.first_trace, traces_.end(), access.op, &Trace::op);
    Trace& trace = known != traces_.end() ? *known : NewTrace(access, node);
    access.ForEachStrip([&](const Strip& strip) { trace.Add(strip); });
  }

  // The traces of other tasks that the node does not follow: at least those that meet the hull.
  std::span<Trace* const> UnorderedWith(TaskGraph::Node node, const Interval& hull,
                                        TaskGraph& graph) {
    if (!asked_.Has(node, hull)) FindUnordered(node, asked_.Widen(node, Near(hull)), graph);
    return unordered_;
  }
  // Puts roots that a node follows under one of its own: all of a few, or else those near the hull.
  void Gather(TaskGraph::Node node, const Interval& hull, TaskGraph& graph) {
    if (!gathered_.Has(node, hull)) GatherWithin(node, gathered_.Widen(node, Near(hull)), graph);
  }
  // The same for all of the roots, once for each join.
  void GatherAtJoin(TaskGraph::Node join, TaskGraph& graph) {
    if (join > last_join_) GatherWithin(last_join_ = join, kEverywhere, graph);
  }

 private:
  using Number = int32_t;  // of a footprint, in the order of their making

  static constexpr Number kNone = -1;
  static constexpr Interval kEverywhere{0, std::numeric_limits<int64_t>::max() / 4};

  struct Footprint {
    TaskGraph::Node node;
    uint32_t first_trace;  // its traces end where those of the next begin
    Interval hull;         // with those below it
    Number first_below = kNone;
    Number next_beside = kNone;
  };
  // The bytes that have been looked at for the latest node to ask.
  struct Search {
    bool Has(TaskGraph::Node asker, const Interval& hull) const {
      return node == asker && range.Covers(hull);
    }
    // It grows quickly, so that a task widens it seldom.
    const Interval& Widen(TaskGraph::Node asker, const Interval& hull);

    TaskGraph::Node node = -1;
    Interval range;
  };

  // What it is enough to look at for a hull.
  Interval Near(const Interval& hull) const;
  Footprint& Own(TaskGraph::Node node) {
    return !all_.empty() && all_.back().node == node ? all_.back() : NewFootprint(node);
  }
  Footprint& NewFootprint(TaskGraph::Node node);
  Trace& NewTrace(const Access& access, TaskGraph::Node node);
  std::span<Trace> TracesOf(Number number);
  void GatherWithin(TaskGraph::Node node, const Interval& range, TaskGraph& graph);
  void FindUnordered(TaskGraph::Node node, const Interval& range, TaskGraph& graph);

  std::vector<Footprint> all_;
  std::vector<Trace> traces_;
  IntervalIndex<Number> roots_;  // but for the last footprint, which may still grow
  TaskGraph::Node last_join_ = -1;
  Search gathered_;
  Search asked_;
  std::vector<Trace*> unordered_;
};

}  // namespace truetile::interp
