// What the handlers that reach memory share.
#pragma once

#include "interp/exec/stepper.h"
#include "interp/exec/task.h"
#include "interp/tiles/origins.h"

namespace truetile::interp::handlers {

// Whether nothing can write the buffer for as long as this task runs.
inline bool IsStable(const Buffer& buffer, const Task& task) {
  if (task.queue() != nullptr) return buffer.is_constant();
  return !task.Changes(buffer) && !buffer.is_shared();
}

// Whether it may be read at any time. Reading an output that nothing writes is a finding, which has
// its place in the order.
inline bool IsPlainInput(const Buffer& buffer) {
  return buffer.is_constant() && !buffer.is_output();
}

// Whether the block, or the point of a parallel op, has made the buffer itself. Nothing else can
// reach it then, so no check needs to hear of an access.
inline bool IsOwn(const Buffer& buffer, const Instr& instr, Task& task) {
  return instr.depth > 0 && buffer.depth() == instr.depth && task.worker().stepper() == nullptr;
}

inline bool IsReadWatched(const Buffer& buffer, const Instr& instr, Task& task) {
  if (IsOwn(buffer, instr, task)) return false;
  const Stepper* const stepper = task.worker().stepper();
  if (stepper != nullptr && stepper->WatchesEveryRead()) return true;
  const bool is_checked = task.worker().observes() && RunsChecks(stepper);
  if (is_checked && !buffer.is_constant() && task.program().needs_task_checks()) return true;
  return !IsStable(buffer, task) || (buffer.is_output() && !buffer.written().full());
}

// It calls for the access, of `count` elements, only if something watches it.
template <class MakeAccess>
ReadPermit AskToRead(const Instr& instr, Task& task, int64_t count, MakeAccess make_access) {
  const bool is_watched = count > 0 && IsReadWatched(*task.view(instr.in[0]).buffer, instr, task);
  return is_watched ? task.port().Read(make_access()) : ReadPermit(std::in_place);
}

inline void SetKindAndSource(Access& access, const Instr& instr, const Task& task, const View& view,
                             AccessKind kind) {
  access.kind = kind;
  access.op = instr.origin;
  access.buffer = view.buffer.get();
  access.names_parameter = view.is_parameter;
  access.is_changing = task.Changes(*view.buffer);
  access.is_cached = instr.is_cached;
  access.update = instr.update;
}

inline Access Describe(const Instr& instr, const Task& task, const View& view, AccessKind kind) {
  Access access;
  SetKindAndSource(access, instr, task, view, kind);
  return access;
}

inline AccessKind KindOfWrite(const Instr& instr) {
  return Accumulates(instr.update) ? AccessKind::kAtomic : AccessKind::kWrite;
}

// Adds to `address`, if `count` elements from this position on lie inside the axis.
inline bool StepInside(const TensorRef& view, int axis, const Scalar& position, int64_t count,
                       std::byte*& address) {
  const auto at = static_cast<int64_t>(position.bits);
  if (position.origin != kDefined || at < 0 || at > view.shape[axis] - count) [[unlikely]]
    return false;
  address += at * view.strides[axis];
  return true;
}

// Where the box of a load or a store starts, if all of `shape` is valid and inside; or else null.
// The op has the valid extents just after the offsets.
inline std::byte* StartOfWholeBox(const Instr& instr, Task& task, size_t offsets,
                                  const Dims& shape) {
  const TensorRef& elements = task.view(instr.in[0]).elements;
  std::byte* start = elements.data;
  for (int axis = 0; axis < elements.rank(); ++axis) {
    const int64_t count = shape[axis];
    const Scalar& valid = task.scalar(instr.operands[offsets + 1][axis].reg);
    if (count == 0 || valid.origin != kDefined || valid.bits != static_cast<Bits>(count) ||
        !StepInside(elements, axis, task.scalar(instr.operands[offsets][axis].reg), count, start)) {
      return nullptr;
    }
  }
  return start;
}

// It leaves the access without its value.
inline void Commit(const Instr& instr, Task& task, Access& write) {
  const int64_t count = write.value.values.shape.Count();
  if (count > 0 && IsOwn(*write.buffer, instr, task)) {
    write.Apply();
  } else if (count > 0) {
    task.port().Write(write);
  }
  write.value.Reset();
  task.worker().Advance(count);
}

// Outside a launch, memory is reached only once everything launched before has run.
template <Handler Reach>
const Instr* InOrder(const Instr& instr, Task& task) {
  const Queue* const queue = task.queue();
  const Buffer& buffer = *task.view(instr.in[0]).buffer;
  if (queue != nullptr && !IsPlainInput(buffer) && queue->IsBusy()) {
    return task.Stop(TaskState::kPaused, &instr);
  }
  return Reach(instr, task);
}

}  // namespace truetile::interp::handlers
