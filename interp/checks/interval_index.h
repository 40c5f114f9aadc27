// Finds the items whose ranges of bytes meet a given one.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <iterator>
#include <limits>
#include <map>
#include <vector>

namespace truetile::interp {

struct Interval {
  int64_t begin = std::numeric_limits<int64_t>::max();
  int64_t end = 0;

  bool empty() const { return begin >= end; }
  bool Meets(const Interval& other) const { return begin < other.end && other.begin < end; }
  bool Covers(const Interval& other) const { return begin <= other.begin && other.end <= end; }
  void Include(const Interval& other) {
    begin = std::min(begin, other.begin);
    end = std::max(end, other.end);
  }
};

// Items are kept apart by the powers of two of their lengths, so a long one hides no short ones.
template <class Item>
class IntervalIndex {
 public:
  int64_t size() const { return size_; }

  void Insert(const Interval& interval, Item item) {
    if (interval.empty()) return;
    Pages& pages = by_width_[std::bit_width(static_cast<uint64_t>(interval.end - interval.begin))];
    if (pages.empty()) pages.emplace(kFirstKey, Page());
    const auto next = pages.upper_bound(interval.begin);
    Page& page = std::prev(next)->second;
    page.insert(FirstAfter(page, interval.begin), {interval, std::move(item)});
    ++size_;
    if (page.size() < kFullPage) return;
    Page upper(std::move_iterator(page.begin() + (kFullPage / 2)), std::move_iterator(page.end()));
    page.resize(kFullPage / 2);
    page.shrink_to_fit();
    const int64_t key = upper.front().interval.begin;
    pages.emplace_hint(next, key, std::move(upper));
  }

  // Calls `erases(interval, item)` for each item that meets `wanted`, and drops it if that says so.
  template <class Erases>
  void Visit(const Interval& wanted, Erases erases) {
    if (wanted.empty()) return;
    for (auto& [width, pages] : by_width_) {
      const int64_t too_early = wanted.begin - (int64_t{1} << width);
      auto at = std::prev(pages.upper_bound(too_early));
      while (at != pages.end() && at->first < wanted.end) {
        Page& page = at->second;
        const auto end = FirstAfter(page, wanted.end - 1);
        const auto kept = std::remove_if(FirstAfter(page, too_early), end, [&](const Entry& entry) {
          return entry.interval.Meets(wanted) && erases(entry.interval, entry.item);
        });
        size_ -= end - kept;
        page.erase(kept, end);
        at = page.empty() && at != pages.begin() ? pages.erase(at) : std::next(at);
      }
    }
  }

 private:
  static constexpr size_t kFullPage = 64;
  static constexpr int64_t kFirstKey = std::numeric_limits<int64_t>::min();

  struct Entry {
    Interval interval;
    Item item;
  };
  // The entries in the order of their beginnings, which lie from a page's key to the next one's.
  // With a node for each entry, a large index would spend its time on cache misses.
  using Page = std::vector<Entry>;
  using Pages = std::multimap<int64_t, Page>;

  static auto FirstAfter(Page& page, int64_t offset) {
    return std::ranges::upper_bound(page, offset, {},
                                    [](const Entry& entry) { return entry.interval.begin; });
  }

  std::map<int, Pages> by_width_;
  int64_t size_ = 0;
};

}  // namespace truetile::interp
