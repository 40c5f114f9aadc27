#include "interp/variation/variation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "interp/exec/handlers.h"
#include "interp/exec/task.h"
#include "interp/tiles/layout.h"
#include "interp/variation/conversion.h"
#include "interp/variation/functions.h"
#include "semantics/ops/choices.h"

namespace truetile::interp {
namespace {

// Code that loops until something holds may be waiting for an earlier block or point.
bool MayWait(std::span<const Instr> code) {
  return std::ranges::any_of(code, [](const Instr& instr) {
    const std::string_view name = instr.op != nullptr ? instr.op->def->name : "";
    return name == "while" || name == "wait" || name == "barrier" || name == "host.call";
  });
}

// Merges a scatter's elements from the last to the first.
const Instr* ScatterBackwards(const Instr& instr, Task& task) {
  std::unordered_map<Reg, Tile> saved;
  for (const size_t operand : {1, 2}) {
    for (const Slot& slot : instr.operands[operand]) saved[slot.reg] = task.tile(slot.reg);
  }
  const Dims valid = task.Indices(instr, 3);
  const auto is_whole = [&](const auto& entry) {
    return !entry.second.origins && entry.second.values.shape == valid;
  };
  if (!std::ranges::all_of(saved, is_whole)) return instr.run(instr, task);
  for (const auto& [reg, tile] : saved) {
    TensorRef reversed = tile.values;
    for (int axis = 0; axis < reversed.rank(); ++axis) Reverse(reversed, axis);
    task.tile(reg).values = DenseCopy(reversed, task.pool());
  }
  const Instr* const next = instr.run(instr, task);
  for (auto& [reg, tile] : saved) {
    if (task.tile(reg).values) task.tile(reg) = std::move(tile);
  }
  return next;
}

}  // namespace

Freedom FreedomOf(const Kernel& kernel, const Op& op, const Profile& profile) {
  const std::string_view name = op.def->name;
  if (name == "store" || name == "store.scatter" || name == "atomic") {
    const bool adds = op.get<Update>("update") == Update::kAdd;
    return adds && IsFloat(kernel.type(op.operands[0][0]).dtype) ? Freedom::kAtomic
                                                                 : Freedom::kNone;
  }
  if (op.results.empty() || !IsFloat(kernel.type(op.results[0]).dtype)) return Freedom::kNone;
  if (name == "contract") return Freedom::kContract;
  if (name == "quantized_dot") return Freedom::kChain;
  if (name == "reduce" || name == "scan") {
    const auto by = op.get<Combiner>("by");
    if (by == Combiner::kSum) return name == "scan" ? Freedom::kScan : Freedom::kReduce;
    if (by == Combiner::kProduct) return Freedom::kChain;
  }
  return profile.AccuracyOf(op) != nullptr ? Freedom::kFunction : Freedom::kNone;
}

Variation::Variation(const Program& program, const Profile& profile, uint64_t seed,
                     const Manner& manner)
    : program_(program), profile_(profile), seed_(seed), manner_(manner) {}

Freedom Variation::FreedomAt(const Instr& instr) {
  if (instr.op == nullptr) return Freedom::kNone;
  if (instr.origin >= freedoms_.size()) freedoms_.resize(instr.origin + 1);
  std::optional<Freedom>& freedom = freedoms_[instr.origin];
  if (!freedom) freedom = FreedomOf(program_.kernel(), *instr.op, profile_);
  return *freedom;
}

const Instr* Variation::Step(const Instr& instr, Task& task) {
  const Freedom freedom = FreedomAt(instr);
  if (freedom == Freedom::kFunction && instr.results[0].kind == TypeKind::kScalar) {
    return StepAsTiles(*this, instr, task);
  }
  if (freedom == Freedom::kAtomic && instr.op->def->name == "store.scatter" && seed_ % 2 == 1) {
    return ScatterBackwards(instr, task);
  }
  const Instr* const next = instr.run(instr, task);
  if (instr.run == handlers::BeginFor) OrderPoints(instr, task);
  if (instr.run == handlers::ContinueFor) OrderPoints(*(&instr + instr.jump - 1), task);
  return next;
}

void Variation::OrderPoints(const Instr& begin, Task& task) {
  if (begin.op->def->name != "parallel") return;
  const auto [entry, is_new] = may_reorder_.try_emplace(&begin + 1);
  if (is_new) entry->second = !MayWait({&begin, &begin + begin.jump});
  const int64_t count = task.Index(begin, begin.in[1]);
  const int64_t left = task.Index(begin, begin.results[0].reg);
  if (entry->second && count > 0 && left > 0)
    task.scalar(begin.out).bits = Shuffled(count - left, count);
}

int64_t Variation::BlockInTurn(const Routine& body, int64_t turn, int64_t blocks) {
  const auto [entry, is_new] = may_reorder_.try_emplace(body.code.data());
  if (is_new) entry->second = !MayWait(body.code);
  return entry->second ? Shuffled(turn, blocks) : turn;
}

int64_t Variation::Shuffled(int64_t turn, int64_t count) const {
  Dice dice(seed_, -static_cast<uint64_t>(count));
  int64_t stride = 1 + dice.Below(count);
  while (std::gcd(stride, count) != 1) ++stride;
  // Consecutive seeds start from different turns, which matters when there are few.
  return static_cast<int64_t>(((Uint128{static_cast<Bits>(turn)} * stride) + seed_) % count);
}

int64_t Variation::PieceSize(const Instr& fold, int64_t length) {
  return std::max<int64_t>(1, length / (2 + DiceFor(fold).Below(15)));
}

SumStyle Variation::ChooseStyle(Dice& dice) const {
  return manner_.sums.value_or(static_cast<SumStyle>(dice.Below(kSumStyles)));
}

Plane Variation::Accumulate(const Instr& contract, const TileCall& call) const {
  Dice dice = DiceFor(contract);
  const SumStyle style = ChooseStyle(dice);
  return VariedContract(call, style, dice);
}

void Variation::Compute(const Instr& instr, Task& task, TileCall& call) {
  const Freedom freedom = call.shape.Count() > 0 ? FreedomAt(instr) : Freedom::kNone;
  const bool has_terms = call.indices.rank() == 0 || call.indices[0] > 0;
  Dice dice = DiceFor(instr);
  if (freedom == Freedom::kFunction) {
    ComputeFunction(instr, call);
  } else if (freedom == Freedom::kContract && has_terms) {
    call.out() = Converted(Accumulate(instr, call), call.dtypes[0], call);
  } else if ((freedom == Freedom::kReduce && has_terms) || freedom == Freedom::kScan) {
    const SumStyle style = ChooseStyle(dice);
    const Plane sums = (freedom == Freedom::kScan ? VariedScan : VariedReduce)(call, style, dice);
    call.out() = Converted(sums, call.dtypes[0], call);
  } else {
    Stepper::Compute(instr, task, call);
  }
  if (freedom == Freedom::kChain) {
    const int64_t axis =
        instr.op->def->name == "quantized_dot" ? call.in(0).rank() - 1 : call.op.get("axis");
    const auto ulps = static_cast<int64_t>(std::sqrt(call.in(0).shape[axis]));
    call.out() = Perturbed(call.out(), ulps, false, dice, call.pool);
  }
}

void Variation::ComputeFunction(const Instr& instr, TileCall& call) const {
  const Accuracy& accuracy = *profile_.AccuracyOf(*instr.op);
  Dice dice = DiceFor(instr);
  const bool flushes = manner_.flushes.value_or(dice.Flip()) && accuracy.flushes;
  const bool is_biased = manner_.is_biased.value_or(dice.Flip());
  TileCall varied = call;
  std::array<Plane, 2> flushed;
  for (size_t i = 0; flushes && i < call.input_count; ++i)
    varied.inputs[i] = &(flushed.at(i) = Flushed(call.in(i), call.pool));
  interp::Compute(instr.shortcut, varied);
  const int64_t ulps = ByteSize(call.dtypes[0]) >= 4 ? accuracy.wide_ulps : accuracy.narrow_ulps;
  call.out() = Perturbed(call.out(), ulps, is_biased, dice, call.pool);
  if (flushes) call.out() = Flushed(call.out(), call.pool);
}

const Instr* StepAsTiles(Stepper& stepper, const Instr& instr, Task& task) {
  SilentMonitor monitor;
  const Dims no_axes;
  Tile result;
  // Without kernels, since the references are as quick for one element.
  TileCall call{*instr.op,       task.pool(), monitor, nullptr, no_axes, {instr.results[0].dtype},
                {&result.values}};
  std::array<Tile, 3> operands;
  for (const std::vector<Slot>& slots : instr.operands) {
    const Tile& operand = operands.at(call.input_count) = task.Get(slots[0]);
    if (operand.origins) return instr.run(instr, task);
    call.inputs[call.input_count++] = &operand.values;
  }
  stepper.Compute(instr, task, call);
  task.Set(instr.results[0], result);
  return task.Done(instr);
}

}  // namespace truetile::interp
