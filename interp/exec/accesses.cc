// Handlers for loads and stores of a box or of one element.
#include "interp/exec/accesses.h"

#include <algorithm>

#include "interp/exec/bounds.h"
#include "interp/exec/handlers.h"
#include "interp/tiles/layout.h"

namespace truetile::interp::handlers {
namespace {

ReadPermit AskToReadBox(const Instr& instr, Task& task, const TensorRef& box) {
  return AskToRead(instr, task, box.shape.Count(), [&] {
    Access read = Describe(instr, task, task.view(instr.in[0]), AccessKind::kRead);
    read.box = box;
    return read;
  });
}

const Instr* LoadBox(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Buffer& buffer = *view.buffer;
  const Dims offsets = task.Indices(instr, 1);
  const Dims valid = ValidExtents(instr, task, 2, task.Shape(instr));
  const TensorRef box = view.elements.Box(
      offsets, ClipBox(instr, task, view.elements.shape, offsets, valid, instr.overrun));
  ReadPermit permit = AskToReadBox(instr, task, box);
  if (!permit) return task.Stop(TaskState::kPaused, &instr);
  Tile& result = task.tile(instr.out);
  if (permit->pending != nullptr) {
    result.values = *permit->pending;
  } else if (IsStable(buffer, task)) {
    result.values.Point(box, {});
  } else {
    result.values = DenseCopy(box, task.pool());
  }
  if (permit->pending != nullptr || box.shape.Count() == 0 || buffer.IsAllDefined()) {
    result.origins.Reset();
  } else {
    result.origins = buffer.Origins(box, task.pool());
  }
  permit.reset();
  PadWithUndefined(instr, task, result);
  task.worker().Advance(box.shape.Count());
  return task.Done(instr);
}

const Instr* StoreBox(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Tile& value = task.tile(instr.in[1]);
  const Dims offsets = task.Indices(instr, 2);
  const Dims valid = ValidExtents(instr, task, 3, value.values.shape);
  ClipBox(instr, task, view.elements.shape, offsets, valid, Overrun::kError);
  Access write = DescribeWrite(instr, task, view, instr.update);
  write.value = ValidPart(value, valid);
  write.box = view.elements.Box(offsets, valid);
  Commit(instr, task, write);
  return task.Done(instr);
}

const Instr* LoadScalar(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Buffer& buffer = *view.buffer;
  const Dims at = task.Indices(instr, 1);
  CheckPosition(instr, task, view.elements.shape, at);
  std::byte* const cell = view.elements.Address(at);
  const ReadPermit permit = AskToReadBox(instr, task, {cell, view.elements.dtype});
  if (!permit) return task.Stop(TaskState::kPaused, &instr);
  const DType dtype = view.elements.dtype;
  task.scalar(instr.out) =
      permit->pending != nullptr
          ? Scalar{LoadBits(permit->pending->data, dtype)}
          : Scalar{LoadBits(cell, dtype), buffer.OriginAt(cell - buffer.elements().data)};
  return task.Done(instr);
}

template <bool IsSignal>
const Instr* StoreElement(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Dims at = task.Indices(instr, 2);
  CheckPosition(instr, task, view.elements.shape, at);
  Access write = DescribeWrite(instr, task, view, Update::kReplace);
  write.value = task.Get(instr.operands[1][0]);
  write.box = {view.elements.Address(at), view.elements.dtype};
  if constexpr (IsSignal) {
    write.kind = AccessKind::kAtomic;
    write.update = instr.update;
  }
  Commit(instr, task, write);
  return task.Done(instr);
}

const Instr* Wait(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Buffer& buffer = *view.buffer;
  const Scalar& expected = task.scalar(instr.in[1]);
  const Dims at = task.Indices(instr, 2);
  CheckPosition(instr, task, view.elements.shape, at);
  const Awaited awaited{&buffer, view.elements.Address(at), expected.bits,
                        instr.op->get<bool>("at_least")};
  const Origin origin =
      std::max(expected.origin, buffer.OriginAt(awaited.cell - buffer.elements().data));
  if (origin != kDefined) task.FailUndefined(instr, "a condition", origin);
  // It stops even if the signal has come, so that the checks learn of the order that this makes.
  return task.Await(instr, awaited);
}

}  // namespace

const Instr* Load(const Instr& instr, Task& task) { return InOrder<LoadBox>(instr, task); }
const Instr* Store(const Instr& instr, Task& task) { return InOrder<StoreBox>(instr, task); }
const Instr* StoreScalar(const Instr& instr, Task& task) {
  return InOrder<StoreElement<false>>(instr, task);
}

Handler ForAccesses(const Instr& instr) {
  const std::string_view name = instr.op->def->name;
  if (name == "load") return Load;
  if (name == "store") return Store;
  if (name == "load.scalar") return InOrder<LoadScalar>;
  if (name == "store.scalar") return StoreScalar;
  if (name == "store.signal") return InOrder<StoreElement<true>>;
  if (name == "wait") return Wait;
  return nullptr;
}

}  // namespace truetile::interp::handlers
