// Handlers for loads and stores.
#include <algorithm>

#include "interp/exec/bounds.h"
#include "interp/exec/handlers.h"
#include "interp/tiles/layout.h"
#include "interp/tiles/origins.h"
#include "semantics/numbers/rounding.h"

namespace truetile::interp::handlers {
namespace {

// Whether nothing can write the buffer for as long as this task runs.
bool IsStable(const Buffer& buffer, const Task& task) {
  if (task.queue() != nullptr) return buffer.is_constant();
  return !buffer.is_changing() && !buffer.is_shared();
}

bool IsReadWatched(const Buffer& buffer, const Task& task) {
  return !IsStable(buffer, task) || (buffer.is_output() && !buffer.written().full());
}

Access Describe(const Instr& instr, const View& view, AccessKind kind) {
  return {.kind = kind,
          .op = instr.origin,
          .buffer = view.buffer.get(),
          .names_parameter = view.is_parameter};
}

// False if the task must pause first.
bool AnnounceRead(const Instr& instr, Task& task, const View& view, const TensorRef& box) {
  Access read = Describe(instr, view, AccessKind::kRead);
  read.box = box;
  return box.shape.Count() == 0 || task.port().Read(std::move(read));
}

Access DescribeWrite(const Instr& instr, const View& view, Tile value, Update update) {
  Access write =
      Describe(instr, view, Accumulates(update) ? AccessKind::kAtomic : AccessKind::kWrite);
  write.value = std::move(value);
  write.update = update;
  return write;
}

const Instr* Commit(const Instr& instr, Task& task, Access write) {
  const int64_t count = write.value.values.shape.Count();
  if (count > 0) task.port().Write(std::move(write));
  task.worker().Advance(count);
  return task.Done(instr);
}

Tile ValidPart(const Tile& tile, const Dims& valid) {
  return SubTile(tile, Dims::Filled(valid.rank(), 0), valid);
}

const Instr* Load(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Buffer& buffer = *view.buffer;
  const Dims offsets = task.Indices(instr, 1);
  const Dims valid = ValidExtents(instr, task, 2, instr.shape);
  const TensorRef box = view.elements.Box(
      offsets,
      ClipBox(instr, task, view.elements.shape, offsets, valid, instr.op->get<Overrun>("overrun")));
  if (IsReadWatched(buffer, task) && !AnnounceRead(instr, task, view, box)) {
    return task.Stop(TaskState::kPaused, &instr);
  }
  Tile part{IsStable(buffer, task) ? Plane::Borrow(box) : DenseCopy(box, task.pool()),
            buffer.Origins(box, task.pool())};
  task.tile(instr.out) = PadWithUndefined(instr, task, std::move(part));
  task.worker().Advance(box.shape.Count());
  return task.Done(instr);
}

const Instr* Store(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Tile& value = task.tile(instr.in[1]);
  const Dims offsets = task.Indices(instr, 2);
  const Dims valid = ValidExtents(instr, task, 3, value.values.shape);
  ClipBox(instr, task, view.elements.shape, offsets, valid, Overrun::kError);
  Access write =
      DescribeWrite(instr, view, ValidPart(value, valid), instr.op->get<Update>("update"));
  write.box = view.elements.Box(offsets, valid);
  return Commit(instr, task, std::move(write));
}

const Instr* LoadScalar(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Buffer& buffer = *view.buffer;
  const Dims at = task.Indices(instr, 1);
  CheckPosition(instr, task, view.elements.shape, at);
  std::byte* const cell = view.elements.Address(at);
  if (IsReadWatched(buffer, task) &&
      !AnnounceRead(instr, task, view, {cell, view.elements.dtype})) {
    return task.Stop(TaskState::kPaused, &instr);
  }
  task.scalar(instr.out) = {LoadBits(cell, view.elements.dtype),
                            buffer.OriginAt(cell - buffer.elements().data)};
  return task.Done(instr);
}

template <bool IsSignal>
const Instr* StoreScalar(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Scalar& scalar = task.scalar(instr.in[1]);
  const Dims at = task.Indices(instr, 2);
  CheckPosition(instr, task, view.elements.shape, at);
  Tile value{Plane::New(view.elements.dtype, {}, task.pool())};
  value.values.Set({}, scalar.bits);
  if (scalar.origin != kDefined) value.origins = UniformOrigins(scalar.origin, {}, task.pool());
  Access write = DescribeWrite(instr, view, std::move(value), Update::kReplace);
  write.box = {view.elements.Address(at), view.elements.dtype};
  if constexpr (IsSignal) {
    write.kind = AccessKind::kAtomic;
    write.update = instr.op->get<Update>("update");
  }
  return Commit(instr, task, std::move(write));
}

// The byte offsets that the valid box of a list of position tiles selects.
std::vector<int64_t> Select(const Instr& instr, Task& task, size_t operand, const Dims& valid) {
  const View& view = task.view(instr.in[0]);
  const std::vector<Slot>& axes = instr.operands[operand];
  for (const Slot& slot : axes) RequireDefined(instr, task, task.tile(slot.reg), valid);
  std::vector<int64_t> offsets;
  offsets.reserve(valid.Count());
  ForEachIndex(valid, [&](const Dims& at) {
    Dims position = view.elements.shape;
    for (int axis = 0; axis < position.rank(); ++axis) {
      const Plane& positions = task.tile(axes[axis].reg).values;
      position[axis] = static_cast<int64_t>(ToInteger(positions.dtype, positions.Get(at)));
    }
    CheckPosition(instr, task, view.elements.shape, position);
    offsets.push_back(view.elements.Address(position) - view.buffer->elements().data);
    task.worker().Advance(1);
  });
  return offsets;
}

const Instr* LoadGather(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Buffer& buffer = *view.buffer;
  const Dims valid = ValidExtents(instr, task, 2, instr.shape);
  Access read = Describe(instr, view, AccessKind::kRead);
  read.scattered = Select(instr, task, 1, valid);
  if (IsReadWatched(buffer, task) && valid.Count() > 0 && !task.port().Read(read)) {
    return task.Stop(TaskState::kPaused, &instr);
  }
  const DType dtype = view.elements.dtype;
  Tile part{Plane::New(dtype, valid, task.pool()), Plane::New(kOriginDType, valid, task.pool())};
  auto offset = read.scattered.begin();
  ForEachIndex(valid, [&](const Dims& at) {
    part.values.Set(at, LoadBits(buffer.elements().data + *offset, dtype));
    part.origins.Set(at, buffer.OriginAt(*offset++));
  });
  DropIfDefined(part.origins);
  task.tile(instr.out) = PadWithUndefined(instr, task, std::move(part));
  return task.Done(instr);
}

const Instr* StoreScatter(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Tile& value = task.tile(instr.in[1]);
  const Dims valid = ValidExtents(instr, task, 3, value.values.shape);
  Access write =
      DescribeWrite(instr, view, ValidPart(value, valid), instr.op->get<Update>("update"));
  write.scattered = Select(instr, task, 2, valid);
  if (write.update == Update::kUnique) {
    std::vector<int64_t> sorted = write.scattered;
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
      task.Fail(instr, {.code = codes::kDuplicateIndex,
                        .message = StrCat("one scatter writes ",
                                          view.buffer->DescribeElement(*twice), " twice")});
    }
  }
  return Commit(instr, task, std::move(write));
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

// Outside a launch, memory is reached only once everything launched before has run.
template <Handler Reach>
const Instr* InOrder(const Instr& instr, Task& task) {
  const Queue* const queue = task.queue();
  if (queue != nullptr && !task.view(instr.in[0]).buffer->is_constant() && queue->IsBusy()) {
    return task.Stop(TaskState::kPaused, &instr);
  }
  return Reach(instr, task);
}

}  // namespace

Handler ForAccesses(const Instr& instr) {
  const std::string_view name = instr.op->def->name;
  if (name == "load") return InOrder<Load>;
  if (name == "store") return InOrder<Store>;
  if (name == "load.scalar") return InOrder<LoadScalar>;
  if (name == "store.scalar") return InOrder<StoreScalar<false>>;
  if (name == "store.signal") return InOrder<StoreScalar<true>>;
  if (name == "wait") return Wait;
  if (name == "load.gather") return InOrder<LoadGather>;
  if (name == "store.scatter") return InOrder<StoreScatter>;
  return nullptr;
}

}  // namespace truetile::interp::handlers
