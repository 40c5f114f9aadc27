// Handlers for loads and stores of a box or of one element.
#include "interp/exec/accesses.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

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
  const TensorRef& elements = task.view(instr.in[0]).elements;
  std::byte* cell = elements.data;
  int axis = 0;
  for (const Slot& slot : instr.operands[position]) {
    if (!StepInside(elements, axis++, task.scalar(slot.reg), 1, cell))
      FailOutside(instr, task, elements.shape, task.Indices(instr, position));
  }
  return cell;
}

// Ends a load that has its permit.
const Instr* GiveBox(const Instr& instr, Task& task, const TensorRef& box, ReadTerms terms) {
  const Buffer& buffer = *task.view(instr.in[0]).buffer;
  Tile& result = task.tile(instr.out);
  if (terms.pending != nullptr) {
    result.values = *terms.pending;
  } else if (IsStable(buffer, task)) {
    result.values.Point(box, {});
  } else {
    result.values = DenseCopy(box, task.pool());
  }
  if (terms.pending != nullptr || buffer.IsAllDefined()) {
    result.origins.Reset();
  } else {
    result.origins = buffer.Origins(box, task.pool());
  }
  terms.lock = {};
  PadWithUndefined(instr, task, result);
  task.worker().Advance(box.shape.Count());
  return task.Done(instr);
}

const Instr* LoadBox(const Instr& instr, Task& task) {
  const Access& read = DescribeValidBox(instr, task, AccessKind::kRead, 1, task.Shape(instr));
  ReadPermit permit =
      AskToRead(instr, task, read.box.shape.Count(), [&]() -> const Access& { return read; });
  if (!permit) return task.Stop(TaskState::kPaused, &instr);
  return GiveBox(instr, task, read.box, std::move(*permit));
}

// The same for a static shape, which is quick if the whole box is valid, inside and defined.
const Instr* LoadWholeBox(const Instr& instr, Task& task) {
  std::byte* start = StartOfWholeBox(instr, task, 1, instr.shape);
  if (start == nullptr || !task.worker().takes_shortcuts()) return LoadBox(instr, task);
  const int64_t count = instr.one_row.columns;
  ReadPermit permit = AskToRead(instr, task, count, [&]() -> const Access& {
    return DescribeBox(instr, task, AccessKind::kRead, start, instr.shape);
  });
  if (!permit) return task.Stop(TaskState::kPaused, &instr);
  const auto& [buffer, elements, is_parameter] = task.view(instr.in[0]);
  const std::optional<int64_t> bytes = BytesIfDense(elements.dtype, instr.shape, elements.strides);
  const bool is_stable = IsStable(*buffer, task);
  const int64_t offset = start - buffer->elements().data;
  if (permit->pending != nullptr || !(is_stable || bytes) ||
      !(buffer->IsAllDefined() || (bytes && buffer->IsDefined(offset, offset + *bytes)))) {
    return GiveBox(instr, task, {start, elements.dtype, instr.shape, elements.strides},
                   std::move(*permit));
  }
  Storage copy = is_stable ? Storage() : task.pool().Allocate(*bytes);
  if (!is_stable) start = static_cast<std::byte*>(std::memcpy(copy.data(), start, *bytes));
  permit.reset();
  task.worker().Advance(count);
  return task.Give(instr, start, std::move(copy),
                   is_stable ? elements.strides : instr.dense_strides);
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
  task.Get(instr.operands[1][0], write.value);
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

const Instr* Store(const Instr& instr, Task& task) { return InOrder<StoreBox>(instr, task); }
const Instr* LoadScalar(const Instr& instr, Task& task) {
  return InOrder<LoadElement>(instr, task);
}
const Instr* StoreScalar(const Instr& instr, Task& task) {
  return InOrder<StoreElement<AccessKind::kWrite>>(instr, task);
}

Handler ForAccesses(const Instr& instr) {
  const std::string_view name = instr.op->def->name;
  if (name == "load") return instr.one_row.columns > 0 ? InOrder<LoadWholeBox> : InOrder<LoadBox>;
  if (name == "store") return Store;
  if (name == "load.scalar") return LoadScalar;
  if (name == "store.scalar") return StoreScalar;
  if (name == "store.signal") return InOrder<StoreElement<AccessKind::kAtomic>>;
  if (name == "wait") return Wait;
  return nullptr;
}

}  // namespace truetile::interp::handlers
