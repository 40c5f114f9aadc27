#include "interp/memory/byte_set.h"

#include <algorithm>
#include <bit>

namespace truetile::interp {

ByteSet::ByteSet(int64_t size, int64_t cell_size)
    : cell_shift_(std::countr_zero(static_cast<uint64_t>(cell_size))), cells_(size / cell_size) {}

void ByteSet::Add(const Strip& strip) {
  if (full() || strip.length == 0) return;
  ReachPages((strip.begin >> cell_shift_) / kPageCells,
             ((strip.end() - 1) >> cell_shift_) / kPageCells);
  strip.ForEachRun(
      [&](int64_t begin, int64_t end) { AddCells(begin >> cell_shift_, end >> cell_shift_); });
}

void ByteSet::ReachPages(int64_t first, int64_t last) {
  if (pages_.empty()) first_page_ = first;
  if (first < first_page_) {
    // It doubles, so that falling addresses move the pages only a few times.
    const int64_t more = std::clamp(std::ssize(pages_), first_page_ - first, first_page_);
    pages_.resize(pages_.size() + more);
    std::rotate(pages_.begin(), pages_.end() - more, pages_.end());
    first_page_ -= more;
  }
  if (last - first_page_ >= std::ssize(pages_)) pages_.resize(last - first_page_ + 1);
}

void ByteSet::AddCells(int64_t begin, int64_t end) {
  while (begin < end) {
    Page& page = pages_[(begin / kPageCells) - first_page_];
    const int64_t page_begin = begin / kPageCells * kPageCells;
    const int64_t page_size = std::min(kPageCells, cells_ - page_begin);
    const int64_t stop = std::min(end, page_begin + page_size);
    const int64_t before = page.members;
    if (stop - begin == page_size) page.members = page_size;
    if (page.members < page_size) {
      if (!page.bits) page.bits = std::make_unique<decltype(page.bits)::element_type>();
      for (int64_t cell = begin; cell < stop;) {
        const int64_t count = std::min(64 - (cell & 63), stop - cell);
        const uint64_t mask = ~uint64_t{0} >> (64 - count) << (cell & 63);
        uint64_t& word = (*page.bits)[(cell - page_begin) >> 6];
        page.members += (word & mask) == 0 ? count : std::popcount(mask & ~word);
        word |= mask;
        cell += count;
      }
    }
    if (page.members == page_size) page.bits.reset();
    members_ += page.members - before;
    begin = stop;
  }
}

int64_t ByteSet::Find(bool member, int64_t begin, int64_t end) const {
  if (empty() || full()) return full() == member ? begin : end;
  const int64_t last = end >> cell_shift_;
  for (int64_t cell = begin >> cell_shift_; cell < last;) {
    const int64_t number = (cell / kPageCells) - first_page_;
    const Page* const page = number >= 0 && number < std::ssize(pages_) ? &pages_[number] : nullptr;
    if (page == nullptr || !page->bits) {
      if ((page != nullptr && page->members > 0) == member) return cell << cell_shift_;
      cell = (cell | (kPageCells - 1)) + 1;
      continue;
    }
    const uint64_t word = (*page->bits)[(cell & (kPageCells - 1)) >> 6];
    const uint64_t found = (member ? word : ~word) >> (cell & 63);
    if (found != 0) return std::min(end, (cell + std::countr_zero(found)) << cell_shift_);
    cell = (cell | 63) + 1;
  }
  return end;
}

bool ByteSet::Contains(int64_t offset) const {
  return Find(true, offset, offset + (int64_t{1} << cell_shift_)) == offset;
}

bool ByteSet::ContainsAll(const Strip& strip) const {
  return full() ||
         !strip.AnyRun([&](int64_t begin, int64_t end) { return Find(false, begin, end) < end; });
}

}  // namespace truetile::interp
