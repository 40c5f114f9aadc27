// Handlers for the commonest tile ops, where an op on a small tile would otherwise cost mostly its
// bookkeeping. Each takes static shapes, simple layouts and mostly defined elements, and leaves the
// rest to ComputeTile.
#include <algorithm>

#include "interp/exec/handlers.h"
#include "interp/exec/task.h"
#include "interp/tiles/layout.h"
#include "interp/tiles/origins.h"

namespace truetile::interp::handlers {
namespace {

// Whether each undefined element of an operand just makes that of the result undefined, and the
// tile is too small for skipping its undefined rows to pay.
bool MayKeepOrigins(const Instr& instr) {
  constexpr int64_t kMostElements = 64;
  return instr.op->def->definedness == Definedness::kElementwise && !instr.is_finite[0] &&
         !instr.is_finite[1] && instr.one_row.columns <= kMostElements;
}

// Its operands may have undefined elements too, if they share one plane of origins.
template <size_t Arity>
const Instr* MapOneRow(const Instr& instr, Task& task) {
  if (!task.worker().takes_shortcuts()) return ComputeTile(instr, task);
  simd::MapArgs args = instr.one_row;
  const Plane* origins = nullptr;
  for (size_t i = 0; i < Arity; ++i) {
    const Tile& x = task.tile(instr.in[i]);
    const bool is_dense = IsDense(x.values);
    if (!is_dense && !IsUniform(x.values)) return ComputeTile(instr, task);
    if (x.origins) {
      if (origins != nullptr ? !AreSame(*origins, x.origins) : !MayKeepOrigins(instr))
        return ComputeTile(instr, task);
      origins = &x.origins;
    }
    args.in[i].data = x.values.data;
    args.in[i].repeats = !is_dense;
  }
  const simd::MapKernel& kernel = instr.OneRowKernel(*task.worker().kernels());
  if (!kernel) return ComputeTile(instr, task);
  Storage storage = task.pool().Allocate(args.columns * ByteSize(instr.results[0].dtype));
  args.out = storage.data();
  if (!kernel(args)) return ComputeTile(instr, task);
  task.worker().Advance(args.columns);
  Tile& result = task.SetResult(instr, args.out, std::move(storage), instr.dense_strides);
  if (origins != nullptr) {
    result.origins.Point(*origins, origins->storage);
    // Inserts may have filled the operand's holes.
    if (!ZeroUndefined(result)) result.origins.Reset();
  }
  return task.Done(instr);
}

const Instr* ReshapeDense(const Instr& instr, Task& task) {
  const Tile& x = task.tile(instr.in[0]);
  if (!task.worker().takes_shortcuts() || x.origins || !IsDense(x.values))
    return ComputeTile(instr, task);
  return task.Give(instr, x.values.data, x.values.storage, instr.dense_strides);
}

const Instr* Bitcast(const Instr& instr, Task& task) {
  const Tile& x = task.tile(instr.in[0]);
  if (!task.worker().takes_shortcuts() || x.origins) return ComputeTile(instr, task);
  return task.Give(instr, x.values.data, x.values.storage, x.values.strides);
}

const Instr* BroadcastScalar(const Instr& instr, Task& task) {
  const Scalar& x = task.scalar(instr.in[0]);
  if (!task.worker().takes_shortcuts() || x.origin != kDefined) return ComputeTile(instr, task);
  Storage storage = task.pool().Allocate(sizeof x.bits);
  *storage.data<Bits>() = x.bits;
  std::byte* const data = storage.data();
  return task.Give(instr, data, std::move(storage), Dims::Filled(instr.shape.rank(), 0));
}

}  // namespace

Handler ForPlainTiles(const Instr& instr) {
  const auto compute = instr.shortcut.compute;
  if (compute == nullptr || instr.one_row.columns == 0) return nullptr;
  const auto is_scalar = [](const std::vector<Slot>& slots) {
    return !slots.empty() && slots[0].kind == TypeKind::kScalar;
  };
  if (compute == compute::Broadcast)
    return is_scalar(instr.operands[0]) ? BroadcastScalar : nullptr;
  if (std::ranges::any_of(instr.operands, is_scalar)) return nullptr;
  if (compute == compute::Reshape) return ReshapeDense;
  if (compute == compute::Bitcast) return Bitcast;
  if (!instr.is_map() || instr.one_row.columns > simd::kMostMappedAtOnce) return nullptr;
  constexpr std::array<Handler, 3> kByArity{MapOneRow<1>, MapOneRow<2>, MapOneRow<3>};
  return kByArity[instr.operands.size() - 1];
}

}  // namespace truetile::interp::handlers
