// Handlers for loads and stores of a box or of one element.
#include "interp/exec/accesses.h"

#include <algorithm>
#include <cstring>

#include "interp/exec/bounds.h"
#include "interp/exec/handlers.h"
#include "interp/tiles/layout.h"

namespace truetile::interp::handlers {
namespace {

// Gives the worker's access, for a box of the op's view or, without axes, for one element.
Access& DescribeBox(const Instr& instr, Task& task, AccessKind kind, std::byte* start,
                    const Dims& shape) {
  const View& view = task.view(instr.in[0]);
  Access& access = task.worker().box_access();
  SetKindAndSource(access, instr, task, view, kind);
  access.value.Reset();  // a write that threw has left its own
  TensorRef& box = access.box;
  box.data = start;
  box.dtype = view.elements.dtype;
  box.shape = shape;
  box.strides = shape.rank() > 0 ? view.elements.strides : kNoAxes;
  access.run_bytes = BytesIfDense(box.dtype, shape, view.elements.strides).value_or(0);
  return access;
}

// The same, for the valid part of a tile of this shape, as far as it lies inside.
Access& DescribeValidBox(const Instr& instr, Task& task, AccessKind kind, size_t offsets_operand,
                         const Dims& shape) {
  if (std::byte* const start = StartOfWholeBox(instr, task, offsets_operand, shape))
    return DescribeBox(instr, task, kind, start, shape);
  const TensorRef& elements = task.view(instr.in[0]).elements;
  const Dims offsets = task.Indices(instr, offsets_operand);
  const Dims valid = ValidExtents(instr, task, offsets_operand + 1, shape);
  const TensorRef box =
      elements.Box(offsets, ClipBox(instr, task, elements.shape, offsets, valid, instr.overrun));
  return DescribeBox(instr, task, kind, box.data, box.shape);
}

std::byte* CellAt(const Instr& instr, Task& task, size_t position) {
  if (std::byte* const cell = FindCell(instr, task, position)) return cell;
  FailOutside(instr, task, task.view(instr.in[0]).elements.shape, task.Indices(instr, position));
}

const Instr* LoadBox(const Instr& instr, Task& task) {
  const Access& read = DescribeValidBox(instr, task, AccessKind::kRead, 1, task.Shape(instr));
  const Buffer& buffer = *read.buffer;
  const TensorRef& box = read.box;
  const int64_t count = box.shape.Count();
  ReadPermit permit = AskToRead(instr, task, count, [&]() -> const Access& { return read; });
  if (!permit) return task.Stop(TaskState::kPaused, &instr);
  Tile& result = task.tile(instr.out);
  if (permit->pending != nullptr) {
    result.values = *permit->pending;
  } else if (IsStable(buffer, task)) {
    result.values.Point(box, {});
  } else if (read.run_bytes > 0) {
    result.values.Point(box, task.pool().Allocate(read.run_bytes));
    result.values.data = result.values.storage.data();
    std::memcpy(result.values.data, box.data, read.run_bytes);
  } else {
    result.values = DenseCopy(box, task.pool());
  }
  if (permit->pending != nullptr || count == 0 || buffer.IsAllDefined()) {
    result.origins.Reset();
  } else {
    result.origins = buffer.Origins(box, task.pool());
  }
  permit.reset();
  PadWithUndefined(instr, task, result);
  task.worker().Advance(count);
  return task.Done(instr);
}

const Instr* StoreBox(const Instr& instr, Task& task) {
  const Tile& value = task.tile(instr.in[1]);
  Access& write = DescribeValidBox(instr, task, KindOfWrite(instr), 2, value.values.shape);
  if (!value.origins && write.box.shape == value.values.shape) {
    write.value.values.Point(value.values, value.values.storage);
  } else {
    write.value = ValidPart(value, write.box.shape);
  }
  Commit(instr, task, write);
  return task.Done(instr);
}

const Instr* LoadElement(const Instr& instr, Task& task) {
  const Buffer& buffer = *task.view(instr.in[0]).buffer;
  std::byte* const cell = CellAt(instr, task, 1);
  const ReadPermit permit = AskToRead(instr, task, 1, [&]() -> const Access& {
    return DescribeBox(instr, task, AccessKind::kRead, cell, kNoAxes);
  });
  if (!permit) return task.Stop(TaskState::kPaused, &instr);
  const DType dtype = instr.results[0].dtype;
  task.scalar(instr.out) =
      permit->pending != nullptr
          ? Scalar{LoadBits(permit->pending->data, dtype)}
          : Scalar{LoadBits(cell, dtype), buffer.OriginAt(cell - buffer.elements().data)};
  return task.Done(instr);
}

template <AccessKind Kind>
const Instr* StoreElement(const Instr& instr, Task& task) {
  Access& write = DescribeBox(instr, task, Kind, CellAt(instr, task, 2), kNoAxes);
  task.GetScalar(instr.operands[1][0], write.value);
  Commit(instr, task, write);
  return task.Done(instr);
}

const Instr* Wait(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Buffer& buffer = *view.buffer;
  const Scalar& expected = task.scalar(instr.in[1]);
  const Awaited awaited{&buffer, CellAt(instr, task, 2), expected.bits,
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
const Instr* LoadScalar(const Instr& instr, Task& task) {
  return InOrder<LoadElement>(instr, task);
}
const Instr* StoreScalar(const Instr& instr, Task& task) {
  return InOrder<StoreElement<AccessKind::kWrite>>(instr, task);
}

Handler ForAccesses(const Instr& instr) {
  const std::string_view name = instr.op->def->name;
  if (name == "load") return Load;
  if (name == "store") return Store;
  if (name == "load.scalar") return LoadScalar;
  if (name == "store.scalar") return StoreScalar;
  if (name == "store.signal") return InOrder<StoreElement<AccessKind::kAtomic>>;
  if (name == "wait") return Wait;
  return nullptr;
}

}  // namespace truetile::interp::handlers
