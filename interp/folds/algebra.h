// The author's functions and the data of one run of a fold, ready to be applied in any order.
#pragma once

#include <optional>
#include <vector>

#include "interp/exec/task.h"

namespace truetile::interp {

// The components of a summary, a state or an output. A scalar is held as a tile of rank 0.
using Values = std::vector<Tile>;

// Consecutive positions, in the order in which the op takes them.
struct Piece {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

class Algebra {
 public:
  // The regions and the dtypes are those of `program`: the task's own, or its widened twin.
  Algebra(const Instr& instr, Task& task, const Program& program);

  // From here on, nothing that it computes is the op's result.
  void BeginTrials() { is_trial_ = true; }

  bool is_over_elements() const { return callees_.size() == 1; }
  bool has_state() const { return callees_.size() == 4; }
  bool is_reversed() const { return is_reversed_; }
  Piece whole() const { return {0, sources_[0].values.shape[axis_]}; }
  const Values& sources() const { return sources_; }
  const Values& identity() const { return identity_; }
  const Values& initial() const { return initial_; }

  // Of a piece that is not empty. One element is its own summary.
  Values Summarize(const Piece& piece);
  Values Combine(const Values& a, const Values& b) {
    return Call(is_over_elements() ? 0 : 1, a, b);
  }
  // In a fold over elements: makes a summary its combination with the element at a position.
  void Absorb(Values& summary, int64_t position) {
    CallInto(summary, 0, summary, Element(position));
  }
  Values Apply(const Values& summary, const Values& state) { return Call(2, summary, state); }
  Values Emit(const Piece& piece, const Values& state);
  Values EmitFromStart(const Piece& piece);
  // The part of some outputs that a piece of their sources gave, counting from their start.
  Values PartOfOutputs(const Values& outputs, const Piece& piece) const;

 private:
  struct Callee {
    const Routine& routine;
    Task task;
  };

  Values Read(const std::vector<Slot>& slots) const;
  Values Cut(const Piece& piece) const;
  // It lasts until the next call.
  const Values& Element(int64_t position);
  Values Call(size_t region, const Values& first, const Values& second);
  // `yields` may be `first`.
  void CallInto(Values& yields, size_t region, const Values& first, const Values& second);
  void RequireExtents(bool hold, std::string_view whose) const;

  const Instr& instr_;
  Task& task_;
  bool is_wide_;
  bool is_trial_;
  bool is_reversed_ = false;
  int64_t axis_;
  Values sources_;
  Values identity_;
  Values initial_;
  Values element_;  // each step of a fold only moves it along the sources
  std::vector<Callee> callees_;
  // Both the result and the trials of cuts need these.
  std::optional<Values> whole_summary_;
  std::optional<Values> whole_outputs_;
};

}  // namespace truetile::interp
