// Finds the items whose ranges of bytes meet a given one.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <iterator>
#include <limits>
#include <map>
#include <utility>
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

// Items in the order of their intervals' beginnings, and then of their ages. They lie in pages,
// since with a node for each a large shelf would spend its time on cache misses.
template <class Item>
class Shelf {
 public:
  struct Entry {
    Interval interval;
    Item item;
  };

  Shelf() : latest_(pages_.emplace(std::numeric_limits<int64_t>::min(), Page())) {}
  Shelf(const Shelf&) = delete;
  Shelf& operator=(const Shelf&) = delete;
  ~Shelf() = default;

  bool empty() const { return pages_.size() == 1 && latest_->second.entries.empty(); }

  void Insert(Entry entry) {
    auto& [entries, next_key] = PageOf(entry.interval.begin)->second;
    entries.insert(FirstAfter(entries, entry.interval.begin), std::move(entry));
    if (entries.size() < kFullPage) return;
    std::vector<Entry> upper(std::move_iterator(entries.begin() + (kFullPage / 2)),
                             std::move_iterator(entries.end()));
    entries.resize(kFullPage / 2);
    entries.shrink_to_fit();
    const int64_t key = upper.front().interval.begin;
    pages_.emplace_hint(std::next(latest_), key,
                        Page{std::move(upper), std::exchange(next_key, key)});
  }

  // Drops the entries that begin after `low`, up to `high`, and that `goes`. Gives their number.
  template <class Goes>
  int64_t Sift(int64_t low, int64_t high, Goes goes) {
    int64_t count = 0;
    for (auto page = PageOf(low);; ++page) {
      auto& [entries, next_key] = page->second;
      const auto end = FirstAfter(entries, high);
      const auto kept = std::remove_if(FirstAfter(entries, low), end, goes);
      count += end - kept;
      entries.erase(kept, end);
      if (entries.empty() && page != pages_.begin()) {
        std::prev(page)->second.next_key = next_key;
        latest_ = page = std::prev(pages_.erase(page));
      }
      if (page->second.next_key > high) return count;
    }
  }

 private:
  static constexpr size_t kFullPage = 64;

  struct Page {
    std::vector<Entry> entries;  // they begin from its key to the next page's, both included
    int64_t next_key = std::numeric_limits<int64_t>::max();
  };
  using Pages = std::multimap<int64_t, Page>;

  static auto FirstAfter(std::vector<Entry>& entries, int64_t offset) {
    return std::ranges::upper_bound(entries, offset, {},
                                    [](const Entry& entry) { return entry.interval.begin; });
  }

  // Tasks mostly come in the order of their addresses, so it is mostly the same again.
  typename Pages::iterator PageOf(int64_t offset) {
    if (offset < latest_->first || offset >= latest_->second.next_key)
      latest_ = std::prev(pages_.upper_bound(offset));
    return latest_;
  }

  Pages pages_;
  typename Pages::iterator latest_;
};

// Items are kept apart by the powers of two of their lengths, so a long one hides no short ones.
template <class Item>
class IntervalIndex {
 public:
  int64_t size() const { return size_; }

  void Insert(const Interval& interval, Item item) {
    if (interval.empty()) return;
    const int width = std::bit_width(static_cast<uint64_t>(interval.end - interval.begin));
    by_width_[width].Insert({interval, std::move(item)});
    ++size_;
  }

  // Calls `erases(interval, item)` for each item that meets `wanted`, and drops it if that says so.
  template <class Erases>
  void Visit(const Interval& wanted, Erases erases) {
    if (wanted.empty()) return;
    const auto goes = [&](const auto& entry) {
      return entry.interval.Meets(wanted) && erases(entry.interval, entry.item);
    };
    for (auto at = by_width_.begin(); at != by_width_.end();) {
      auto& [width, shelf] = *at;
      size_ -= shelf.Sift(wanted.begin - (int64_t{1} << width), wanted.end - 1, goes);
      at = shelf.empty() ? by_width_.erase(at) : std::next(at);
    }
  }

 private:
  std::map<int, Shelf<Item>> by_width_;
  int64_t size_ = 0;
};

}  // namespace truetile::interp
