#include "interp/debug/replay.h"

#include <algorithm>

#include "interp/exec/handlers.h"
#include "interp/tiles/layout.h"
#include "interp/tiles/origins.h"

namespace truetile::interp::debug {
namespace {

// The run has had each effect and each finding already.
class DeafPort final : public Port {
 public:
  ReadPermit Read(const Access& /*read*/) override { return ReadPermit(std::in_place); }
  void Write(Access& /*write*/) override { Fail(ErrorKind::kInternal, "a replay wrote memory"); }
  void Mark(Sync /*sync*/) override {}
  void Report(Finding /*finding*/) override {}
};

int64_t BytesOf(const Tile& tile) {
  return int64_t{sizeof tile} + tile.values.storage.size() + tile.origins.storage.size();
}

}  // namespace

Replay::Replay(const Program& program, const History& history, MemoryLog& memory,
               int64_t cache_limit)
    : program_(program),
      history_(history),
      memory_(memory),
      worker_(simd::FindKernels(options_.simd), pulse_, /*is_caller=*/false),
      cache_limit_(cache_limit) {}

const Instr& Replay::Isolated(const Instr& instr) {
  const auto [entry, is_new] = isolated_.try_emplace(&instr);
  std::array<Instr, 2>& code = entry->second;
  if (is_new) {
    code = {instr, Instr{.run = handlers::Finish}};
    code[0].run_chained = instr.run;
    code[0].dying.clear();
  }
  return code[0];
}

void Replay::Checkpoint(DefinitionId definition, const Tile& tile) {
  Pool& pool = worker_.pool();
  Tile& copy = checkpoints_[definition] = {DenseCopy(tile.values, pool)};
  if (tile.origins) copy.origins = DenseCopy(tile.origins, pool);
  checkpoint_bytes_ += BytesOf(copy);
}

const Tile* Replay::Find(DefinitionId definition) const {
  for (const auto* const tiles : {&checkpoints_, &cache_}) {
    if (const auto found = tiles->find(definition); found != tiles->end()) return &found->second;
  }
  return nullptr;
}

void Replay::Cache(DefinitionId definition, const Tile& tile) {
  if (cache_bytes_ > cache_limit_) {
    cache_.clear();
    cache_bytes_ = 0;
  }
  cache_[definition] = tile;
  cache_bytes_ += BytesOf(tile);
}

Replay::Demand Replay::DemandFor(DefinitionId definition) const {
  const StepId step = history_.definition(definition).step;
  const auto& [instr, activation] = history_.steps()[step];
  Demand demand{definition};
  for (const std::vector<Slot>& slots : instr->operands) {
    for (const Slot& slot : slots) {
      if (slot.kind == TypeKind::kTile)
        demand.needs.push_back(history_.InRegister(activation, slot, step));
    }
  }
  return demand;
}

View Replay::ViewReadBy(StepId load) {
  const DefinitionId view = history_.Operand(load, 0);
  Dims extents = memory_.PlaceOf(view).shape;
  Dims first = Dims::Filled(extents.rank(), 0);
  if (history_.steps()[load].instr->op->def->name == "load") {
    first = history_.Indices(load, 1);
    const Dims valid = history_.Indices(load, 2);
    for (int axis = 0; axis < first.rank(); ++axis)
      extents[axis] = std::max<int64_t>(std::min(valid[axis], extents[axis] - first[axis]), 0);
  }
  return memory_.Restore(view, load, first, extents);
}

Tile Replay::Compute(Demand& demand) {
  const Definition& wanted = history_.definition(demand.definition);
  const auto& [instr, activation] = history_.steps()[wanted.step];
  const Routine& routine = *history_.activations()[activation].routine;
  const auto [entry, is_new] = tasks_.try_emplace(&routine, program_, worker_);
  Task& task = entry->second;
  if (is_new) task.Start(routine);

  auto tile = demand.has.begin();
  for (const std::vector<Slot>& slots : instr->operands) {
    for (const Slot& slot : slots) {
      const DefinitionId operand = history_.InRegister(activation, slot, wanted.step);
      if (slot.kind == TypeKind::kScalar)
        task.scalar(slot.reg) = history_.definition(operand).scalar;
      if (slot.kind == TypeKind::kTile) task.tile(slot.reg) = std::move(*tile++);
      if (slot.kind == TypeKind::kView) task.view(slot.reg) = ViewReadBy(wanted.step);
    }
  }
  DeafPort port;
  task.Stop(TaskState::kReady, &Isolated(*instr));
  task.Resume(port);
  Tile result = task.tile(routine.slots.at(wanted.value).reg);

  const auto release = [&](const std::vector<Slot>& slots) {
    for (const Slot& slot : slots) {
      if (slot.kind == TypeKind::kTile) task.tile(slot.reg).Reset();
    }
  };
  std::ranges::for_each(instr->operands, release);
  release(instr->results);
  return result;
}

Tile Replay::Get(DefinitionId definition) {
  if (const Type& type = history_.TypeOf(definition); type.kind == TypeKind::kScalar) {
    const Scalar& scalar = history_.definition(definition).scalar;
    Tile tile{Plane::New(type.dtype, {}, worker_.pool())};
    tile.values.Set({}, scalar.bits);
    if (scalar.origin != kDefined) tile.origins = UniformOrigins(scalar.origin, {}, worker_.pool());
    return tile;
  }
  if (const Tile* const known = Find(definition)) return *known;

  // Not by recursion, since an accumulator's chain is as long as its loop.
  const DefaultFloatEnvironment environment;
  std::vector<Demand> demands{DemandFor(definition)};
  for (;;) {
    Demand& last = demands.back();
    if (last.has.size() < last.needs.size()) {
      const DefinitionId next = last.needs[last.has.size()];
      if (const Tile* const known = Find(next)) {
        last.has.push_back(*known);
      } else {
        demands.push_back(DemandFor(next));
      }
      continue;
    }
    Tile tile = Compute(last);
    Cache(last.definition, tile);
    demands.pop_back();
    if (demands.empty()) return tile;
    demands.back().has.push_back(std::move(tile));
  }
}

Tile Replay::Read(DefinitionId definition, StepId moment, const Dims& first, const Dims& extents) {
  if (history_.TypeOf(definition).kind != TypeKind::kView) {
    return SubTile(Get(definition), first, extents);
  }
  const View view = memory_.Restore(definition, moment, first, extents);
  const TensorRef box = view.elements.Box(first, extents);
  return {Plane::Borrow(box), view.buffer->Origins(box, worker_.pool())};
}

Dims Replay::ShapeOf(DefinitionId definition) {
  const Type& type = history_.TypeOf(definition);
  if (type.kind == TypeKind::kView) return memory_.PlaceOf(definition).shape;
  const bool is_known = type.kind != TypeKind::kDomain && type.shape.IsStatic();
  return is_known ? type.shape : Get(definition).values.shape;
}

}  // namespace truetile::interp::debug
