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

// The access, of `count` elements, is made only if something watches it.
template <class MakeAccess>
ReadPermit AskToRead(const Instr& instr, Task& task, int64_t count, MakeAccess make_access) {
  const bool is_watched = count > 0 && IsReadWatched(*task.view(instr.in[0]).buffer, instr, task);
  return is_watched ? task.port().Read(make_access()) : ReadPermit(std::in_place);
}

inline Access Describe(const Instr& instr, const Task& task, const View& view, AccessKind kind) {
  return {.kind = kind,
          .op = instr.origin,
          .buffer = view.buffer.get(),
          .names_parameter = view.is_parameter,
          .is_changing = task.Changes(*view.buffer)};
}

inline Access DescribeWrite(const Instr& instr, const Task& task, const View& view, Update update) {
  Access write =
      Describe(instr, task, view, Accumulates(update) ? AccessKind::kAtomic : AccessKind::kWrite);
  write.update = update;
  return write;
}

inline void Commit(const Instr& instr, Task& task, Access& write) {
  const int64_t count = write.value.values.shape.Count();
  if (count == 0) return;
  if (IsOwn(*write.buffer, instr, task)) {
    write.Apply();
  } else {
    task.port().Write(write);
  }
  task.worker().Advance(count);
}

// Outside a launch, memory is reached only once everything launched before has run.
template <Handler Reach>
const Instr* InOrder(const Instr& instr, Task& task) {
  const Queue* const queue = task.queue();
  const Buffer& buffer = *task.view(instr.in[0]).buffer;
  // Reading an output that nothing writes is a finding, which comes after those of the tasks.
  if (queue != nullptr && (!buffer.is_constant() || buffer.is_output()) && queue->IsBusy()) {
    return task.Stop(TaskState::kPaused, &instr);
  }
  return Reach(instr, task);
}

}  // namespace truetile::interp::handlers
