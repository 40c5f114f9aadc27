// One read or write of a buffer, as observers see it and as it is carried out.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "interp/memory/buffer.h"
#include "interp/tiles/sheets.h"
#include "semantics/numbers/arithmetic.h"

namespace truetile::interp {

enum class AccessKind : uint8_t { kRead, kWrite, kAtomic, kAtomicRead };

constexpr bool Modifies(AccessKind kind) {
  return kind == AccessKind::kWrite || kind == AccessKind::kAtomic;
}

constexpr bool Conflict(AccessKind a, AccessKind b) {
  return (Modifies(a) || Modifies(b)) && std::min(a, b) < AccessKind::kAtomic;
}

constexpr std::string_view Does(AccessKind kind) {
  constexpr std::array kWords{"reads", "writes", "atomically updates", "atomically reads"};
  return kWords[static_cast<size_t>(kind)];
}

constexpr std::string_view Did(AccessKind kind) {
  constexpr std::array kWords{"read", "wrote", "atomically updated", "atomically read"};
  return kWords[static_cast<size_t>(kind)];
}

// What an atomic update compares with, if anything, and where it leaves the old elements.
struct Exchange {
  Tile expected;
  Tile old;
};

struct Access {
  AccessKind kind = AccessKind::kRead;
  Origin op = 0;
  Buffer* buffer = nullptr;
  bool names_parameter = false;
  bool is_changing = false;  // the task, or another block of its launch, may write the buffer
  bool is_cached = false;    // a device writes back the whole line of this store
  // The elements are a box, or else those at scattered byte offsets.
  TensorRef box;
  int64_t run_bytes = 0;  // the size of a box that is known to be one run of adjacent bytes
  std::vector<int64_t> scattered;
  // What is written: in the shape of the box, or with one element for each offset.
  Tile value;
  Update update = Update::kReplace;
  const Exchange* exchange = nullptr;

  bool is_box() const { return box.data != nullptr; }
  int64_t Offset(const std::byte* address) const { return address - buffer->elements().data; }

  template <class Visit>
  void ForEachStrip(Visit&& visit) const {
    run_bytes > 0 ? visit(Strip{Offset(box.data), run_bytes}) : ForEachOfManyStrips(visit);
  }
  // Apart, so that the way for one run stays small.
  template <class Visit>
  [[gnu::noinline]] void ForEachOfManyStrips(Visit visit) const;

  template <class Holds>
  bool AnyStrip(Holds&& holds) const {
    bool any = false;
    ForEachStrip([&](const Strip& strip) { any = any || holds(strip); });
    return any;
  }

  // Calls `visit(offset, position)` for each element in order; the position is one in `value`.
  template <class Visit>
  void ForEachOffset(Visit&& visit) const {
    if (is_box()) {
      ForEachIndex(box.shape, [&](const Dims& at) { visit(Offset(box.Address(at)), at); });
    } else {
      auto offset = scattered.begin();
      ForEachIndex(value.values ? value.values.shape : Dims{std::ssize(scattered)},
                   [&](const Dims& at) { visit(*offset++, at); });
    }
  }

  // Whether this write would change the element at `offset`, or make it undefined.
  bool Changes(int64_t offset, const Dims& at) const;

  // Whether it adds floats, so that its order among others like it changes the rounding.
  bool Rounds() const { return update == Update::kAdd && IsFloat(buffer->elements().dtype); }

  std::string Describe() const;

  // Carries out a write.
  void Apply() const;
};

// The first and last byte offsets and the number of a set of elements that are given one by one.
struct Extent {
  int64_t first = std::numeric_limits<int64_t>::max();
  int64_t last = 0;
  int64_t count = 0;

  void Add(int64_t offset) { Add({offset, 1}, 1); }
  void Add(const Strip& strip, int64_t element_size) {
    first = std::min(first, strip.begin);
    last = std::max(last, strip.end() - element_size);
    count += strip.count * strip.length / element_size;
  }
  std::string Describe(const Buffer& buffer) const { return buffer.Describe(first, last, count); }
};

// The elements of a buffer that are not in a set. Calls `visit(begin, end)` for each run of them.
template <class Visit>
Extent Complement(const ByteSet& set, const Buffer& buffer, Visit&& visit) {
  Extent extent;
  for (int64_t end = 0; end < buffer.size();) {
    const int64_t begin = set.Find(false, end, buffer.size());
    end = set.Find(true, begin, buffer.size());
    if (begin == end) break;
    extent.Add({begin, end - begin}, ByteSize(buffer.elements().dtype));
    visit(begin, end);
  }
  return extent;
}

template <class Visit>
void Access::ForEachOfManyStrips(Visit visit) const {
  const int64_t size = ByteSize(buffer->elements().dtype);
  for (const int64_t offset : scattered) visit(Strip{offset, size});
  if (!is_box()) return;
  ForEachSheet<1>({&box}, [&](const Sheet<1>& sheet) {
    const Cells& cells = sheet.of[0];
    if (cells.column_stride == size) {
      visit(Strip{Offset(cells.data), sheet.columns * size, sheet.rows, cells.row_stride});
    } else if (cells.row_stride == size) {
      visit(Strip{Offset(cells.data), sheet.rows * size, sheet.columns, cells.column_stride});
    } else {
      for (int64_t row = 0; row < sheet.rows; ++row) {
        visit(Strip{Offset(cells.At(row)), size, sheet.columns, cells.column_stride});
      }
    }
  });
}

}  // namespace truetile::interp
