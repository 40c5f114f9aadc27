#include "interp/checks/task_graph.h"

#include <algorithm>

#include "interp/exec/ordering.h"

namespace truetile::interp {

TaskGraph::TaskGraph(TaskSketch* sketch) : sketch_(sketch) {
  tasks_.push_back({.node = NewNode(kTopLevel, {}), .driver = std::make_unique<Driver>()});
}

void TaskGraph::Add(const Launch& launch, int64_t by) {
  const Node now = Now(by);
  Driver& driver = *tasks_[by].driver;
  TaskRecord& task = tasks_.emplace_back(TaskRecord{launch.body, launch.rank});
  task.awaits = std::make_unique<Awaits>(Awaits{now});
  if (launch.body->is_dispatch) {
    has_dispatches_ = true;
    task.driver = std::make_unique<Driver>(Driver{.dispatch = launch});
    task.driver->dispatch.tiles.clear();  // the graph outlives their pool
    for (const int64_t earlier : driver.launched) {
      const Driver* const other = tasks_[earlier].driver.get();
      if (other == nullptr || DispatchFollows(launch, other->dispatch))
        task.awaits->serials.push_back(earlier);
    }
  } else {
    if (sketch_ != nullptr) {
      const auto [site, is_new] = sites_.try_emplace({launch.body, launch.rank}, sites_.size());
      if (is_new)
        sketch_->sites.push_back({launch.body->name, launch.body->op->location, launch.rank});
      task.site = site->second;
      ++sketch_->sites[task.site].tasks;
      sketch_->sites[task.site].blocks += launch.blocks;
    }
    AddEdges(launch, driver);
  }
  driver.launched.push_back(launch.serial);
}

void TaskGraph::AddEdges(const Launch& launch, Driver& driver) {
  constexpr size_t kCrowd = 16;  // so many writers are followed through one node
  Awaits& awaits = *tasks_[launch.serial].awaits;
  std::vector<int64_t>& follows = awaits.serials;
  size_t drawn = 0;
  const auto draw = [&](Link link) {
    for (; drawn < follows.size(); ++drawn) Draw(follows[drawn], launch.serial, link);
  };
  for (const int64_t id : launch.after) {
    if (id >= 0 && id < std::ssize(driver.launched)) follows.push_back(driver.launched[id]);
  }
  draw(Link::kNamed);

  if (driver.fenced > 0) follows.push_back(driver.launched[driver.fenced - 1]);
  if (launch.body->edges == Edges::kAll) {
    follows.insert(follows.end(), driver.launched.begin() + driver.fenced, driver.launched.end());
    driver.fenced = driver.launched.size() + 1;
  }
  draw(Link::kOrder);
  if (launch.body->edges == Edges::kNamed) return;

  launch.ForEachView([&](const View& view, const Capture& capture) {
    if (view.buffer->is_tracked() &&
        (capture.claim == Claim::kReads || capture.claim == Claim::kUpdates)) {
      const std::shared_ptr<Writers> writers =
          driver.producers.LookUp(*view.buffer, view.elements, capture.claim == Claim::kUpdates);
      if (writers->serials.size() < kCrowd || sketch_ != nullptr) {
        follows.insert(follows.end(), writers->serials.begin(), writers->serials.end());
      } else {
        awaits.crowds.push_back(writers);
      }
    }
  });
  launch.ForEachView([&](const View& view, const Capture& capture) {
    if (view.buffer->is_tracked() && capture.claim >= Claim::kWrites) {
      driver.producers.Add(*view.buffer, view.elements, launch.serial);
    }
  });
  draw(Link::kInferred);
}

void TaskGraph::Draw(int64_t from, int64_t to, Link link) {
  if (sketch_ == nullptr || tasks_[from].driver || tasks_[to].driver) return;
  sketch_->arrows.insert({tasks_[from].site, tasks_[to].site, link});
}

void TaskGraph::AwaitWriters(int64_t driver, const Buffer& buffer) {
  std::vector<int64_t> writers =
      tasks_[driver].driver->producers.LookUp(buffer, buffer.elements(), false)->serials;
  const Node now = Now(driver);
  std::erase_if(writers, [&](int64_t writer) { return Precedes(Now(writer), now); });
  Continue(driver, writers);
}

void TaskGraph::AwaitAll(int64_t driver) {
  Driver& own = *tasks_[driver].driver;
  std::vector<int64_t> rest;
  for (; own.awaited < own.launched.size(); ++own.awaited)
    AddWhole(own.launched[own.awaited], rest);
  Continue(driver, rest);
}

void TaskGraph::AddWhole(int64_t serial, std::vector<int64_t>& serials) const {
  serials.push_back(serial);
  if (const Driver* const driver = tasks_[serial].driver.get()) {
    serials.insert(serials.end(), driver->launched.begin(), driver->launched.end());
  }
}

void TaskGraph::Continue(int64_t serial, const std::vector<int64_t>& awaited) {
  if (awaited.empty()) return;
  std::vector<Node> after{Now(serial)};
  for (const int64_t other : awaited) after.push_back(Now(other));
  tasks_[serial].node = NewNode(serial, after);
}

void TaskGraph::Signal(const Access& store, int64_t serial) {
  const DType dtype = store.box.dtype;
  const Bits before = store.box.Get({});
  std::vector<Sent>& sent = signals_[*store.buffer][store.Offset(store.box.data)];
  const Node now = Now(serial);
  const Node all_so_far = sent.empty() ? now : NewNode(serial, {sent.back().all_so_far, now});
  sent.push_back(
      {before, Apply(store.update, dtype, before, store.value.values.Get({})), serial, all_so_far});
  tasks_[serial].node = NewNode(serial, {now});
}

void TaskGraph::Wake(const Awaited& awaited, int64_t serial) {
  // A later signal than the one that made the condition true is not waited for.
  const std::vector<Sent>& sent =
      signals_[*awaited.buffer][awaited.cell - awaited.buffer->elements().data];
  const auto decisive = std::find_if(sent.rbegin(), sent.rend(), [&](const Sent& signal) {
    return !awaited.HoldsFor(signal.before) && awaited.HoldsFor(signal.after);
  });
  if (decisive == sent.rend()) return;
  if (decisive->sender != serial) Draw(decisive->sender, serial, Link::kSignal);
  tasks_[serial].node = NewNode(serial, {Now(serial), decisive->all_so_far});
}

TaskGraph::NodeList TaskGraph::Keep(const std::vector<Node>& nodes) {
  lists_.insert(lists_.end(), nodes.begin(), nodes.end());
  return {lists_.size() - nodes.size(), nodes.size()};
}

TaskGraph::Node TaskGraph::NewNode(int64_t serial, const std::vector<Node>& after) {
  nodes_.push_back({serial, Keep(after)});
  return static_cast<Node>(nodes_.size() - 1);
}

std::vector<TaskGraph::Node> TaskGraph::NodesOf(const std::vector<int64_t>& serials,
                                                std::vector<int64_t>& unstarted) const {
  std::vector<int64_t> all;
  for (const int64_t serial : serials) AddWhole(serial, all);
  std::vector<Node> nodes;
  nodes.reserve(all.size());
  for (const int64_t serial : all) {
    if (tasks_[serial].node == kUnstarted) unstarted.push_back(serial);
    nodes.push_back(tasks_[serial].node);
  }
  return nodes;
}

void TaskGraph::TryToStart(int64_t serial, std::vector<int64_t>& unstarted) {
  TaskRecord& task = tasks_[serial];
  const Awaits& awaits = *task.awaits;
  const size_t waiting = unstarted.size();
  std::vector<Node> after = NodesOf(awaits.serials, unstarted);
  std::vector<Node> joins;
  for (const std::shared_ptr<Writers>& crowd : awaits.crowds) {
    if (!crowd->join) {
      const std::vector<Node> members = NodesOf(crowd->serials, unstarted);
      if (unstarted.size() > waiting) continue;
      crowd->join = NewNode(serial, members);
    }
    joins.push_back(*crowd->join);
  }
  if (unstarted.size() > waiting) return;
  after.insert(after.end(), joins.begin(), joins.end());
  after.push_back(awaits.launched_at);
  task.joins = Keep(joins);
  task.node = NewNode(serial, after);
  task.awaits.reset();
}

TaskGraph::Node TaskGraph::Start(int64_t serial) {
  // A task that touched nothing has no node yet, and there may be a long chain of those.
  for (std::vector<int64_t> starting{serial}; !starting.empty();) {
    tasks_[starting.back()].awaits ? TryToStart(starting.back(), starting) : starting.pop_back();
  }
  return tasks_[serial].node;
}

bool TaskGraph::Precedes(Node earlier, Node later) {
  if (earlier >= later) return earlier == later;
  if (searcher_ != later) {
    searcher_ = later;
    ++search_;
    frontier_ = {};
    frontier_.push(later);
  }
  while (nodes_[earlier].found_by != search_ && !frontier_.empty() && frontier_.top() > earlier) {
    const Node next = frontier_.top();
    frontier_.pop();
    for (const Node before : NodesIn(nodes_[next].after)) {
      if (std::exchange(nodes_[before].found_by, search_) != search_) frontier_.push(before);
    }
  }
  return nodes_[earlier].found_by == search_;
}

}  // namespace truetile::interp
