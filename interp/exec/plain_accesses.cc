// Handlers for the commonest small loads and stores, which would otherwise cost mostly their
// bookkeeping. Each takes defined elements that lie inside and that no check needs to hear of, and
// leaves the rest to the general handler.
#include <cstring>
#include <utility>

#include "interp/exec/accesses.h"
#include "interp/exec/handlers.h"
#include "interp/tiles/layout.h"

namespace truetile::interp::handlers {
namespace {

template <class Word, int Rank>
const Instr* LoadCellOfInput(const Instr& instr, Task& task) {
  const auto& [buffer, elements, is_parameter] = task.view(instr.in[0]);
  if (!task.worker().takes_shortcuts() || !IsPlainInput(*buffer)) return LoadScalar(instr, task);
  std::byte* cell = elements.data;
  const Slot* const position = instr.operands[1].data();
  for (int axis = 0; axis < Rank; ++axis) {
    if (!StepInside(elements, axis, task.scalar(position[axis].reg), 1, cell))
      return LoadScalar(instr, task);
  }
  Word word;
  std::memcpy(&word, cell, sizeof word);
  task.scalar(instr.out) = {word};
  // Done would be inlined, and its loop would make every load save registers.
  return instr.dying.empty() ? instr.next() : Release(instr, task);
}

Handler ForScalarLoad(const Instr& instr) {
  const DType dtype = instr.results[0].dtype;
  const size_t rank = instr.operands[1].size();
  if (rank < 1 || rank > 3 || Info(dtype).bits < 8) return nullptr;
  return WithWord(ByteSize(dtype), [&]<class Word>(Word /*unused*/) {
    return std::array{LoadCellOfInput<Word, 1>, LoadCellOfInput<Word, 2>,
                      LoadCellOfInput<Word, 3>}[rank - 1];
  });
}

// Whether the op's view is adjacent elements of the task's own buffer.
bool IsOwnLine(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  return task.worker().takes_shortcuts() && IsOwn(*view.buffer, instr, task) &&
         HasDenseRows(view.elements);
}

// Null unless it is a run of `count` elements in such a line.
std::byte* OwnRun(const Instr& instr, Task& task, Reg position, int64_t count) {
  const TensorRef& elements = task.view(instr.in[0]).elements;
  std::byte* address = elements.data;
  const bool is_run =
      IsOwnLine(instr, task) && StepInside(elements, 0, task.scalar(position), count, address);
  return is_run ? address : nullptr;
}

// Whether the tile is a dense line whose first `valid` elements, at least one, are defined.
bool IsPlainLine(const Tile& tile, const Scalar& valid) {
  const auto count = static_cast<int64_t>(valid.bits);
  return valid.origin == kDefined && count > 0 && count <= tile.values.shape[0] && !tile.origins &&
         HasDenseRows(tile.values);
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
  std::byte* const address =
      IsPlainLine(value, valid) ? OwnRun(instr, task, instr.in[2], count) : nullptr;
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

// Calls `visit(i, cell)` for the cell at each position that `is_wanted(i)`, while it gives true.
// Gives false if it stopped early, or at a position outside.
template <class Word, class Position, class IsWanted, class Visit>
bool VisitCells(std::span<Word> cells, std::span<const Position> positions, IsWanted is_wanted,
                Visit visit) {
  const size_t count = positions.size();
#pragma GCC unroll 8
  for (size_t i = 0; i < count; ++i) {
    if (is_wanted(i) && (positions[i] >= cells.size() || !visit(i, cells[positions[i]])))
      return false;
  }
  return true;
}

template <class IsWanted, class Visit>
bool VisitCells(const TensorRef& line, const Plane& positions, size_t count, IsWanted is_wanted,
                Visit visit) {
  bool is_done = false;
  WithWord(ByteSize(line.dtype), [&]<class Word>(Word /*unused*/) {
    WithWord(ByteSize(positions.dtype), [&]<class Position>(Position /*unused*/) {
      is_done = VisitCells(std::span(reinterpret_cast<Word*>(line.data), line.shape[0]),
                           std::span(reinterpret_cast<const Position*>(positions.data), count),
                           is_wanted, visit);
    });
  });
  return is_done;
}

constexpr auto kEvery = [](size_t /*i*/) { return true; };

template <bool IsMasked>
const Instr* GatherLine(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Tile& positions = task.tile(instr.in[1]);
  const Scalar& valid = task.scalar(instr.in[2]);
  const int64_t count = instr.one_row.columns;
  if (!IsOwnLine(instr, task) || !view.buffer->IsAllDefined() || !IsPlainLine(positions, valid) ||
      std::cmp_not_equal(valid.bits, count)) {
    return Gather(instr, task);
  }
  const int64_t bytes = count * ByteSize(view.elements.dtype);
  Storage storage = task.pool().Allocate(bytes);
  std::byte* const out = storage.data();
  const auto copy = [&](auto is_wanted) {
    return VisitCells(view.elements, positions.values, count, is_wanted,
                      [out]<class Word>(size_t i, const Word& cell) {
                        reinterpret_cast<Word*>(out)[i] = cell;
                        return true;
                      });
  };
  if constexpr (IsMasked) {
    const Tile& mask = task.tile(instr.operands[3][0].reg);
    const auto is_on = [flags = mask.values.data](size_t i) { return flags[i] != std::byte{0}; };
    std::memset(out, 0, bytes);
    if (!IsPlainLine(mask, valid) || !copy(is_on)) return Gather(instr, task);
  } else if (!copy(kEvery)) {
    return Gather(instr, task);
  }
  task.worker().Advance(count);
  return task.Give(instr, out, std::move(storage), instr.dense_strides);
}

// It first marks each cell with the number of its element, so a cell that two share has the wrong
// one. If it gives up, the general handler writes those cells again or ends the run.
const Instr* ScatterLine(const Instr& instr, Task& task) {
  constexpr Bits kMostMarks = 256;  // that the narrowest cell tells apart
  const View& view = task.view(instr.in[0]);
  const Tile& value = task.tile(instr.in[1]);
  const Tile& positions = task.tile(instr.in[2]);
  const Scalar& valid = task.scalar(instr.operands[3][0].reg);
  if (!IsOwnLine(instr, task) || view.buffer->NeedsMarks() || !IsPlainLine(value, valid) ||
      !IsPlainLine(positions, valid) || valid.bits > kMostMarks) {
    return Scatter(instr, task);
  }
  const auto mark = []<class Word>(size_t i, Word& cell) {
    cell = static_cast<Word>(i);
    return true;
  };
  const auto replace = [values = value.values.data]<class Word>(size_t i, Word& cell) {
    return std::exchange(cell, reinterpret_cast<const Word*>(values)[i]) == static_cast<Word>(i);
  };
  if (!VisitCells(view.elements, positions.values, valid.bits, kEvery, mark) ||
      !VisitCells(view.elements, positions.values, valid.bits, kEvery, replace)) {
    return Scatter(instr, task);
  }
  task.worker().Advance(static_cast<int64_t>(valid.bits));
  return task.Done(instr);
}

// Whether a line of positions selects from a line, and a negative one would read as too large.
bool TakesPlainPositions(const Instr& instr, size_t operand) {
  const std::vector<Slot>& positions = instr.operands[operand];
  return positions.size() == 1 && instr.operands[operand + 1].size() == 1 &&
         (!IsSigned(positions[0].dtype) || ByteSize(positions[0].dtype) == 8);
}

}  // namespace

Handler ForPlainAccesses(const Instr& instr) {
  const std::string_view name = instr.op->def->name;
  const bool is_static = instr.one_row.columns > 0;
  if (name == "load.scalar") return ForScalarLoad(instr);
  if (name == "load.gather" && is_static && TakesPlainPositions(instr, 1))
    return instr.operands[3].empty() ? GatherLine<false> : GatherLine<true>;
  if (Accumulates(instr.update)) return nullptr;
  if (name == "store.scatter") return TakesPlainPositions(instr, 2) ? ScatterLine : nullptr;
  if ((name != "store" && name != "store.scalar") || instr.operands[2].size() != 1) return nullptr;
  return name == "store" ? StoreRun : StoreCell;
}

}  // namespace truetile::interp::handlers
