#include "conformance/judging/survey.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "conformance/judging/sums.h"
#include "interp/program/analysis.h"
#include "interp/variation/variation.h"
#include "semantics/numbers/arithmetic.h"

namespace truetile::conformance {
namespace {

bool IsOneOf(const Op& op, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, op.def->name) != names.end();
}

// Whether it does arithmetic on floats or compares them, unlike a move or a change of sign.
bool CanDepart(const Op& op, DType operand, DType result) {
  const bool computes = op.def->definedness == Definedness::kElementwise ||
                        IsOneOf(op, {"reduce", "arg_reduce", "scan", "contract"});
  return computes && !IsOneOf(op, {"neg", "abs"}) && (IsFloat(operand) || IsFloat(result));
}

// Zeros, infinities and NaNs, at which IEEE 754 fixes a function's result.
bool IsSpecial(const Array& x, int64_t i) {
  const double value = ToDouble(x.dtype(), x.Flat(i));
  return value == 0 || !std::isfinite(value);
}

Array ComputeOn(std::span<Array> inputs, const interp::TileCall& call) {
  std::vector<TensorRef> tensors;
  std::vector<const TensorRef*> pointers;
  tensors.reserve(inputs.size());
  for (Array& x : inputs) {
    pointers.push_back(
        &tensors.emplace_back(TensorRef::Dense(x.bytes().data(), x.dtype(), x.shape())));
  }
  Array result(call.dtypes[0], call.shape);
  const TensorRef out = TensorRef::Dense(result.bytes().data(), result.dtype(), result.shape());
  SilentMonitor monitor;
  call.op.def->reference({call.op, pointers, {&call.indices, 1}, {&out, 1}, monitor});
  return result;
}

Intervals Bound(const interp::TileCall& call, std::span<const Array> inputs, const Array& exact,
                int64_t ulps, bool flushes) {
  const DType dtype = exact.dtype();
  Intervals intervals = IsChained(call.op, dtype)
                            ? ChainIntervals(call.op, inputs, call.indices[0], exact, flushes)
                            : Intervals{exact, exact};
  for (int64_t i = 0; i < exact.count() && (ulps > 0 || flushes); ++i) {
    if (ulps > 0 && std::ranges::none_of(inputs, [i](const Array& x) { return IsSpecial(x, i); })) {
      intervals.SetFlat(i, Interval::Around(dtype, exact.Flat(i), ulps));
    }
    if (flushes) intervals.SetFlat(i, intervals.Flat(i).Flushed(dtype));
  }
  return intervals;
}

}  // namespace

const interp::Instr* Survey::Step(const interp::Instr& instr, interp::Task& task) {
  const bool is_on_scalars = instr.op != nullptr && instr.op->def->element != nullptr &&
                             instr.results[0].kind == TypeKind::kScalar;
  return is_on_scalars && CanDepart(*instr.op, instr.operands[0][0].dtype, instr.results[0].dtype)
             ? interp::StepAsTiles(*this, instr, task)
             : instr.run(instr, task);
}

void Survey::Compute(const interp::Instr& instr, interp::Task& /*task*/, interp::TileCall& call) {
  const int64_t number = calls_++;
  if (const auto known = intervals_.find(number); known != intervals_.end()) {
    std::ranges::copy((known->second[reading_].*end_).bytes(), call.NewOutput().data);
    return;
  }
  call.rows = std::numeric_limits<int64_t>::max();  // Measure reads the padded rows too
  interp::Compute(instr.shortcut, call);
  if (end_ != nullptr || call.input_count == 0 ||
      !CanDepart(call.op, call.in(0).dtype, call.dtypes[0])) {
    return;
  }
  if (std::vector<Intervals> measured = Measure(call); !measured.empty()) {
    loose_ops_.insert(&call.op);
    intervals_[number] = std::move(measured);
  }
}

// Gives nothing if there is no freedom.
std::vector<Intervals> Survey::Measure(const interp::TileCall& call) {
  const int64_t ulps = UlpLimit(call.op.def->name, call.dtypes[0], departures_);
  const bool is_chained = IsChained(call.op, call.dtypes[0]);
  saw_chain_ = saw_chain_ || is_chained;
  if (ulps == 0 && !is_chained && !departures_.flushed_subnormals) return {};
  std::vector<Array> inputs;
  inputs.reserve(call.input_count);
  for (size_t i = 0; i < call.input_count; ++i) inputs.push_back(Array::Of(call.in(i)));
  const Array exact = Array::Of(call.out());
  const bool flushes = departures_.flushed_subnormals;
  std::vector<Intervals> readings{Bound(call, inputs, exact, ulps, flushes)};
  if (flushes) {
    readings.push_back(Flush(inputs) ? Bound(call, inputs, ComputeOn(inputs, call), ulps, true)
                                     : readings[0]);
  }
  const auto is_tight = [&](const Intervals& it) { return it.low == exact && it.high == exact; };
  return std::ranges::all_of(readings, is_tight) ? std::vector<Intervals>() : readings;
}

void Survey::Replay(int reading, Array Intervals::* end) {
  calls_ = 0;
  reading_ = reading;
  end_ = end;
}

bool AreOnlyMoved(const Kernel& kernel, const std::set<const Op*>& ops) {
  interp::ValueSet loose;
  ValueList stored_to;
  ValueList read_from;
  bool are_only_moved = true;
  const auto holds_loose = [&](const ValueList& values) {
    return std::ranges::any_of(values, [&](ValueId value) { return loose.contains(value); });
  };
  Walk(kernel.body, [&](const Op& op) {
    const bool is_store = op.def->name.starts_with("store");
    const bool accumulates =
        IsOneOf(op, {"store", "store.scatter", "scatter"}) && Accumulates(op.get<Update>("update"));
    if (op.def->name.starts_with("load") || IsOneOf(op, {"atomic", "host.call"}) ||
        (is_store && accumulates)) {
      read_from.insert(read_from.end(), op.operands[0].begin(), op.operands[0].end());
    }
    if (ops.contains(&op)) loose.insert(op.results[0]);
    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (!holds_loose(op.operands[i])) continue;
      const Role role = op.def->operands[i].role;
      const bool is_moved =
          role != Role::kPositions && role != Role::kIndex && role != Role::kExtents &&
          !accumulates &&
          (is_store || IsOneOf(op, {"broadcast", "reshape", "transpose", "concat", "extract",
                                    "insert", "element", "gather", "scatter"}));
      are_only_moved = are_only_moved && is_moved;
      loose.insert(op.results.begin(), op.results.end());
      if (is_store) stored_to.push_back(op.operands[0][0]);
    }
  });
  Walk(kernel.body, [&](const Op& op) {
    for (const Region& region : op.regions)
      are_only_moved = are_only_moved && !holds_loose(region.yields);
  });
  const interp::Lineage lineage(kernel);
  const interp::ValueSet read = lineage.Ancestry(read_from);
  return are_only_moved && std::ranges::none_of(lineage.Ancestry(stored_to),
                                                [&](ValueId view) { return read.contains(view); });
}

}  // namespace truetile::conformance
