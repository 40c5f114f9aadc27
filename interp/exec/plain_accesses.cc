// Handlers for the commonest small loads and stores, which would otherwise cost mostly their
// bookkeeping. Each takes defined elements that lie inside and that no check needs to hear of, and
// leaves the rest to the general handler.
#include <cstring>

#include "interp/exec/accesses.h"
#include "interp/exec/handlers.h"
#include "interp/tiles/layout.h"

namespace truetile::interp::handlers {
namespace {

// Adds to `address`, if `count` elements from this position on lie inside the axis.
bool StepInside(const TensorRef& view, int axis, const Scalar& position, int64_t count,
                std::byte*& address) {
  const auto at = static_cast<int64_t>(position.bits);
  if (position.origin != kDefined || at < 0 || at > view.shape[axis] - count) return false;
  address += at * view.strides[axis];
  return true;
}

bool IsDefined(const Buffer& buffer, const std::byte* address, int64_t bytes) {
  const int64_t begin = address - buffer.elements().data;
  return buffer.OriginRun(begin, begin + bytes) == std::pair(kDefined, begin + bytes);
}

const Instr* LoadWhole(const Instr& instr, Task& task) {
  const auto& [buffer, elements, is_parameter] = task.view(instr.in[0]);
  if (!task.worker().takes_shortcuts() || task.queue() != nullptr ||
      IsReadWatched(*buffer, instr, task)) {
    return Load(instr, task);
  }
  std::byte* address = elements.data;
  bool is_dense = true;
  for (int axis = 0; axis < elements.rank(); ++axis) {
    const int64_t count = instr.shape[axis];
    const Scalar& valid = task.scalar(instr.operands[2][axis].reg);
    if (valid.origin != kDefined || valid.bits != static_cast<Bits>(count) ||
        !StepInside(elements, axis, task.scalar(instr.operands[1][axis].reg), count, address)) {
      return Load(instr, task);
    }
    is_dense = is_dense && (count == 1 || elements.strides[axis] == instr.dense_strides[axis]);
  }
  const int64_t bytes = instr.one_row.columns * ByteSize(elements.dtype);
  const bool is_stable = IsStable(*buffer, task);
  if (!(is_stable || is_dense) ||
      !(buffer->IsAllDefined() || (is_dense && IsDefined(*buffer, address, bytes)))) {
    return Load(instr, task);
  }
  task.worker().Advance(instr.one_row.columns);
  if (is_stable) return task.Give(instr, address, {}, elements.strides);
  Storage storage = task.pool().Allocate(bytes);
  std::byte* const copy = storage.data();
  std::memcpy(copy, address, bytes);
  return task.Give(instr, copy, std::move(storage), instr.dense_strides);
}

// Null unless it is a run of `count` adjacent elements of the task's own buffer.
std::byte* OwnRun(const Instr& instr, Task& task, Reg position, int64_t count) {
  const auto& [buffer, elements, is_parameter] = task.view(instr.in[0]);
  std::byte* address = elements.data;
  const bool is_run = task.worker().takes_shortcuts() && IsOwn(*buffer, instr, task) &&
                      HasDenseRows(elements) &&
                      StepInside(elements, 0, task.scalar(position), count, address);
  return is_run ? address : nullptr;
}

const Instr* Wrote(const Instr& instr, Task& task, const std::byte* address, int64_t count) {
  Buffer& buffer = *task.view(instr.in[0]).buffer;
  if (buffer.NeedsMarks()) {
    buffer.MarkWritten(
        {address - buffer.elements().data, count * ByteSize(buffer.elements().dtype)});
  }
  task.worker().Advance(count);
  return task.Done(instr);
}

const Instr* StoreRun(const Instr& instr, Task& task) {
  const Tile& value = task.tile(instr.in[1]);
  const Scalar& valid = task.scalar(instr.operands[3][0].reg);
  const auto count = static_cast<int64_t>(valid.bits);
  const bool is_plain = valid.origin == kDefined && count > 0 && count <= value.values.shape[0] &&
                        !value.origins && HasDenseRows(value.values);
  std::byte* const address = is_plain ? OwnRun(instr, task, instr.in[2], count) : nullptr;
  if (address == nullptr) return Store(instr, task);
  std::memcpy(address, value.values.data, count * ByteSize(value.values.dtype));
  return Wrote(instr, task, address, count);
}

const Instr* StoreCell(const Instr& instr, Task& task) {
  const Scalar& value = task.scalar(instr.in[1]);
  std::byte* const cell = value.origin == kDefined ? OwnRun(instr, task, instr.in[2], 1) : nullptr;
  if (cell == nullptr) return StoreScalar(instr, task);
  StoreBits(cell, task.view(instr.in[0]).elements.dtype, value.bits);
  return Wrote(instr, task, cell, 1);
}

}  // namespace

Handler ForPlainAccesses(const Instr& instr) {
  const std::string_view name = instr.op->def->name;
  if (name == "load") return instr.one_row.columns > 0 ? LoadWhole : nullptr;
  if (name != "store" && name != "store.scalar") return nullptr;
  if (instr.operands[2].size() != 1 || Accumulates(instr.update)) return nullptr;
  return name == "store" ? StoreRun : StoreCell;
}

}  // namespace truetile::interp::handlers
