#include "interp/folds/algebra.h"

#include <algorithm>

#include "interp/tiles/layout.h"
#include "interp/tiles/origins.h"
#include "semantics/numbers/rounding.h"

namespace truetile::interp {
namespace {

// Undefined elements become zeros, since the twin's ops have other numbers.
Tile Widened(const Plane& narrow, Pool& pool) {
  if (!IsFloat(narrow.dtype)) return {narrow};
  const Plane wide = Plane::New(DType::kF64, narrow.shape, pool);
  ForEachIndex(narrow.shape, [&](const Dims& at) {
    wide.Set(at, std::bit_cast<Bits>(ToDouble(narrow.dtype, narrow.Get(at))));
  });
  return {wide};
}

Tile Along(const Tile& tile, int64_t axis, const Piece& piece) {
  const Dims& shape = tile.values.shape;
  return SubTile(tile, Dims::Filled(shape.rank(), 0).With(axis, piece.begin),
                 shape.With(axis, piece.size()));
}

// Lays a source out so that each step of a fold reads adjacent elements.
void PutAxisFirst(Plane& plane, int64_t axis, bool reverses, Pool& pool) {
  for (int64_t i = axis; i > 0; --i) plane = SwapAxes(plane, i, i - 1);
  if (plane.rank() > 1 && !HasDenseRows(plane) && plane.strides.back() != 0)
    plane = DenseCopy(plane, pool);
  if (reverses) Reverse(plane, 0);
}

// One position of the first axis, as yet without elements.
Plane LineOf(const Plane& source) {
  return Plane::Borrow({nullptr, source.dtype, source.shape.Without(0), source.strides.Without(0)});
}

void MoveLine(Plane& line, const Plane& source, int64_t position) {
  line.data = source.data + (position * source.strides[0]);
  line.storage = source.storage;
}

bool HaveSameShapes(const Values& a, const Values& b) {
  return std::ranges::equal(
      a, b, [](const Tile& x, const Tile& y) { return x.values.shape == y.values.shape; });
}

}  // namespace

Algebra::Algebra(const Instr& instr, Task& task, const Program& program)
    : instr_(instr),
      task_(task),
      is_wide_(&program != &task.program()),
      is_trial_(is_wide_ || task.is_trial()),
      axis_(instr.op->get("axis")),
      sources_(Read(instr.operands[0])),
      identity_(Read(instr.operands[1])) {
  if (instr.operands.size() > 2) initial_ = Read(instr.operands[2]);
  // Every region of an op captures the same values.
  std::vector<Slot> outer;
  for (const Capture& capture : task.program().callee(instr.first_callee).captures)
    outer.push_back(capture.outer);
  const Values captured = Read(outer);
  callees_.reserve(instr.op->regions.size());
  for (size_t region = 0; region < instr.op->regions.size(); ++region) {
    const Routine& routine = program.callee(instr.first_callee + region);
    Task& callee = callees_.emplace_back(Callee{routine, {program, task.worker()}}).task;
    callee.Start(routine);
    for (size_t i = 0; i < captured.size(); ++i) {
      const Capture& capture = routine.captures[i];
      callee.Set({capture.outer.kind, capture.outer.dtype, capture.inner}, captured[i]);
    }
  }
  RequireExtents(
      std::ranges::all_of(
          sources_, [&](const Tile& source) { return source.values.shape[axis_] == whole().end; }),
      "the sources");
  if (!is_over_elements()) return;

  is_reversed_ = instr.op->def->name == "fold.scan" && instr.op->get<bool>("reverse");
  for (size_t i = 0; i < sources_.size(); ++i) {
    Tile& source = sources_[i];
    RequireExtents(source.values.shape.Without(axis_) == identity_[i].values.shape, "the identity");
    PutAxisFirst(source.values, axis_, is_reversed_, task.pool());
    if (source.origins) PutAxisFirst(source.origins, axis_, is_reversed_, task.pool());
    element_.push_back({LineOf(source.values), LineOf(source.origins)});
  }
  axis_ = 0;
}

Values Algebra::Read(const std::vector<Slot>& slots) const {
  Values values;
  values.reserve(slots.size());
  for (const Slot& slot : slots) {
    Tile value = task_.Get(slot);
    values.push_back(is_wide_ ? Widened(value.values, task_.pool()) : std::move(value));
  }
  return values;
}

Values Algebra::Cut(const Piece& piece) const {
  Values parts;
  parts.reserve(sources_.size());
  for (const Tile& source : sources_) parts.push_back(Along(source, axis_, piece));
  return parts;
}

const Values& Algebra::Element(int64_t position) {
  for (size_t i = 0; i < sources_.size(); ++i) {
    MoveLine(element_[i].values, sources_[i].values, position);
    if (!sources_[i].origins) continue;
    MoveLine(element_[i].origins, sources_[i].origins, position);
    DropIfDefined(element_[i].origins);
  }
  return element_;
}

Values Algebra::Summarize(const Piece& piece) {
  if (is_over_elements()) {
    Values summary = Element(piece.begin);
    for (int64_t i = piece.begin + 1; i < piece.end; ++i) Absorb(summary, i);
    return summary;
  }
  const bool is_whole = piece.size() == whole().size();
  if (is_whole && whole_summary_) return *whole_summary_;
  Values summary = Call(0, Cut(piece), {});
  RequireExtents(HaveSameShapes(summary, identity_), "a summary");
  if (is_whole) whole_summary_ = summary;
  return summary;
}

Values Algebra::Emit(const Piece& piece, const Values& state) {
  Values outputs = Call(3, Cut(piece), state);
  const auto spans_piece = [&](const Tile& output, int64_t axis) {
    return output.values.shape[axis] == piece.size();
  };
  RequireExtents(std::ranges::equal(outputs, instr_.op->dims("axes"), spans_piece), "an output");
  return outputs;
}

Values Algebra::EmitFromStart(const Piece& piece) {
  if (piece.size() < whole().size()) return Emit(piece, initial_);
  if (!whole_outputs_) whole_outputs_ = Emit(piece, initial_);
  return *whole_outputs_;
}

Values Algebra::PartOfOutputs(const Values& outputs, const Piece& piece) const {
  Values parts;
  for (const int64_t axis : instr_.op->dims("axes"))
    parts.push_back(Along(outputs[parts.size()], axis, piece));
  return parts;
}

Values Algebra::Call(size_t region, const Values& first, const Values& second) {
  Values yields(callees_[region].routine.yields.size());
  CallInto(yields, region, first, second);
  return yields;
}

void Algebra::CallInto(Values& yields, size_t region, const Values& first, const Values& second) {
  auto& [routine, callee] = callees_[region];
  const Slot* argument = routine.arguments.data();
  for (const Tile& value : first) callee.Set(*argument++, value);
  for (const Tile& value : second) callee.Set(*argument++, value);
  callee.Restart(routine, task_, is_trial_);
  callee.Resume(task_.port());
  for (size_t i = 0; i < yields.size(); ++i) callee.Get(routine.yields[i], yields[i]);
  // Only combine and apply give what they are given.
  if (is_over_elements() || region == 1 || region == 2)
    RequireExtents(HaveSameShapes(yields, second), "a result");
}

void Algebra::RequireExtents(bool hold, std::string_view whose) const {
  if (hold) return;
  task_.Fail(instr_, {.code = codes::kInvalidExtent,
                      .message = StrCat("the dynamic extents of ", whose, " do not fit this op")});
}

}  // namespace truetile::interp
