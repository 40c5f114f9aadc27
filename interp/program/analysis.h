// What the compiler needs to know about a kernel's values.
#pragma once

#include <set>
#include <unordered_map>

#include "semantics/ir/kernel.h"

namespace truetile::interp {

using ValueSet = std::set<ValueId>;

// The values that an op's regions use but do not define. Literals are left out.
ValueSet FreeValues(const Kernel& kernel, const Op& op);

// The `if` that is a whole loop body, where a false condition leaves the next iteration the same
// as this one. The loop may end there. That is how front ends write `break`.
const Op* LoopGuard(const Op& loop);

// Whether a block can run before its turn. An atomic needs the results of earlier blocks. Its own
// buffers must be small, since many such blocks may wait, and no check may need to hear of them.
bool MayRunAhead(const Kernel& kernel, const Region& block);

// The values that are finite whatever bits they came from: integers that were cast to a float
// which has room for them all.
ValueSet FiniteValues(const Kernel& kernel);

// Follows views, and tiles that are updated or reshaped, back to those that they may come from.
class Lineage {
 public:
  explicit Lineage(const Kernel& kernel);

  // These values, and every value that they may come from.
  ValueSet Ancestry(ValueList values) const;
  // The ancestry of the views that a region stores through.
  ValueSet WrittenIn(const Region& region) const;
  // The same for its loads. Atomics and waits are left out, since they never run ahead of a turn.
  ValueSet ReadIn(const Region& region) const;
  // Whether an insert changes a copy that was loaded from memory, which nothing then reads.
  bool IsLostUpdate(const Op& insert) const;

 private:
  std::unordered_map<ValueId, ValueList> sources_;
  ValueSet loaded_;
  ValueSet read_;
};

// The points at which tiles and views are no longer needed.
class Lifetimes {
 public:
  explicit Lifetimes(const Kernel& kernel);

  const ValueList& After(const Op& op) const { return Lookup(after_op_, &op); }
  // Operands of a loop that die once they are handed to its first iteration.
  const ValueList& OnEntering(const Op& loop) const { return Lookup(on_entering_, &loop); }
  const ValueList& AtStart(const Region& region) const { return Lookup(at_start_, &region); }
  const ValueList& AfterYield(const Region& region) const { return Lookup(after_yield_, &region); }

 private:
  using Table = std::unordered_map<const void*, ValueList>;

  static const ValueList& Lookup(const Table& table, const void* key);
  // `live` holds what is needed after the region, and then what is needed before it.
  void Analyze(const Region& region, ValueSet& live);
  void AnalyzeBranches(const Op& op, ValueSet& live);
  void AnalyzeRepeated(const Op& op, ValueSet& live);
  template <class Values>
  void Use(const Values& values, ValueSet& live, ValueList& dying) const;
  void Define(const ValueList& values, ValueSet& live, ValueList& dying) const;

  const Kernel& kernel_;
  Table after_op_;
  Table on_entering_;
  Table at_start_;
  Table after_yield_;
};

}  // namespace truetile::interp
