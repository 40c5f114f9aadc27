// The bytes that one op touched in one stretch of a task.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "interp/checks/interval_index.h"
#include "interp/checks/task_graph.h"

namespace truetile::interp {

class Trace {
 public:
  Trace(const Buffer& buffer, TaskGraph::Node node, Origin op)
      : buffer_(&buffer), node_(node), op_(op) {}

  TaskGraph::Node node() const { return node_; }
  Origin op() const { return op_; }

  void Add(const Strip& strip) {
    hull_.Include({strip.begin, strip.end()});
    if (!Extend(last_, strip)) Begin(strip);
  }
  bool Meets(const Strip& strip);
  bool Contains(int64_t offset) { return Meets({offset, ByteSize(buffer_->elements().dtype)}); }
  std::string Describe();

 private:
  // Most traces are one strip, and very few need a set.
  struct Earlier {
    std::vector<Strip> strips;
    std::optional<ByteSet> bytes;
  };

  void Begin(const Strip& strip);
  // Moves all of the strips into the set.
  const ByteSet& Bytes();

  const Buffer* buffer_;
  TaskGraph::Node node_;
  Origin op_;
  Interval hull_;
  Strip last_;
  std::unique_ptr<Earlier> earlier_;
};

}  // namespace truetile::interp
