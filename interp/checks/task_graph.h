// What a device is sure to run before what. docs/races.md has the rules.
#pragma once

#include <map>
#include <memory>
#include <queue>
#include <span>
#include <vector>

#include "interp/checks/producers.h"
#include "interp/checks/task_sketch.h"
#include "interp/exec/task.h"

namespace truetile::interp {

// A node is a stretch of one task between its signals and waits, or of the code that launches
// tasks. It is made when that stretch starts, so it follows only nodes with lower numbers.
class TaskGraph {
 public:
  using Node = int32_t;

  // It keeps the sketch up to date, if there is one.
  explicit TaskGraph(TaskSketch* sketch);

  void Add(const Launch& launch, int64_t by);

  // The code that launches tasks has waited for those that wrote a buffer, or for all.
  void AwaitWriters(int64_t driver, const Buffer& buffer);
  void AwaitAll(int64_t driver);

  // Comes before the signal is stored.
  void Signal(const Access& store, int64_t serial);
  void Wake(const Awaited& awaited, int64_t serial);

  Node Now(int64_t serial) {
    return tasks_[serial].node != kUnstarted ? tasks_[serial].node : Start(serial);
  }
  // The nodes through which a task that has started follows many others at once.
  std::span<const Node> JoinsOf(int64_t serial) const { return NodesIn(tasks_[serial].joins); }
  // Queries in a row about one later node share their search.
  bool Precedes(Node earlier, Node later);

  int64_t SerialOf(Node node) const { return nodes_[node].serial; }
  const Routine* BodyOf(int64_t serial) const { return tasks_[serial].body; }
  int64_t RankOf(int64_t serial) const { return tasks_[serial].rank; }
  bool Dispatches(int64_t driver) const { return driver == kTopLevel && has_dispatches_; }
  void Draw(int64_t from, int64_t to, Link link);

 private:
  static constexpr Node kUnstarted = -1;

  // Of the top level or a dispatch.
  struct Driver {
    std::vector<int64_t> launched;  // serials, by id
    size_t awaited = 0;             // how many of those it has waited for
    size_t fenced = 0;              // how many the last task with all edges follows, or is
    Producers producers;
    Launch dispatch;
  };
  // What a task follows, until it starts.
  struct Awaits {
    Node launched_at;
    std::vector<int64_t> serials;
    std::vector<std::shared_ptr<Writers>> crowds;
  };
  // A part of `lists_`. Records hold these, since a vector in each would scatter a large graph.
  struct NodeList {
    size_t first = 0;
    size_t count = 0;
  };
  struct TaskRecord {
    const Routine* body = nullptr;
    int64_t rank = kNoRank;
    Node node = kUnstarted;  // its latest
    std::unique_ptr<Awaits> awaits;
    std::unique_ptr<Driver> driver;
    size_t site = 0;
    NodeList joins;
  };
  struct NodeRecord {
    int64_t serial;
    NodeList after;
    int64_t found_by = 0;  // the last search to reach it
  };
  struct Sent {
    Bits before;
    Bits after;
    int64_t sender;
    Node all_so_far;
  };

  void AddEdges(const Launch& launch, Driver& driver);
  // With the tasks that it launched, if it is a dispatch.
  void AddWhole(int64_t serial, std::vector<int64_t>& serials) const;
  // Their latest nodes. It adds those that have none yet to `unstarted`.
  std::vector<Node> NodesOf(const std::vector<int64_t>& serials,
                            std::vector<int64_t>& unstarted) const;
  // It fails if it adds any to `unstarted`.
  void TryToStart(int64_t serial, std::vector<int64_t>& unstarted);
  Node Start(int64_t serial);
  Node NewNode(int64_t serial, const std::vector<Node>& after);
  NodeList Keep(const std::vector<Node>& nodes);
  std::span<const Node> NodesIn(const NodeList& list) const {
    return std::span(lists_).subspan(list.first, list.count);
  }
  void Continue(int64_t serial, const std::vector<int64_t>& awaited);

  TaskSketch* sketch_;
  std::map<std::pair<const Routine*, int64_t>, size_t> sites_;
  std::vector<TaskRecord> tasks_;  // by serial
  std::vector<NodeRecord> nodes_;
  std::vector<Node> lists_;
  PerBuffer<std::unordered_map<int64_t, std::vector<Sent>>> signals_;  // by the cell's offset
  bool has_dispatches_ = false;
  Node searcher_ = kUnstarted;
  int64_t search_ = 0;
  std::priority_queue<Node> frontier_;
};

}  // namespace truetile::interp
