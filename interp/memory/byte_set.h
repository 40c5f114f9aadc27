// A set of the bytes of one buffer.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "interp/memory/strip.h"

namespace truetile::interp {

// One bit for each cell of `cell_size` bytes, and only in pages that are partly in the set.
class ByteSet {
 public:
  ByteSet(int64_t size, int64_t cell_size);

  bool empty() const { return members_ == 0; }
  bool full() const { return members_ == cells_; }

  void Add(const Strip& strip);
  bool Contains(int64_t offset) const;
  bool ContainsAny(const Strip& strip) const {
    return !empty() &&
           strip.AnyRun([&](int64_t begin, int64_t end) { return Find(true, begin, end) < end; });
  }
  bool ContainsAll(const Strip& strip) const;

  // The first offset in [begin, end) that is a member, or that is not; `end` if there is none.
  int64_t Find(bool member, int64_t begin, int64_t end) const;

 private:
  static constexpr int64_t kPageCells = 1 << 14;

  struct Page {
    int64_t members = 0;
    std::unique_ptr<std::array<uint64_t, kPageCells / 64>> bits;  // absent if empty or whole
  };

  void ReachPages(int64_t first, int64_t last);
  void AddCells(int64_t begin, int64_t end);

  int cell_shift_;
  int64_t cells_;
  int64_t members_ = 0;
  // They span just the members, since many small sets may be kept for one large buffer.
  int64_t first_page_ = 0;
  std::vector<Page> pages_;
};

}  // namespace truetile::interp
