#include "interp/exec/course.h"

#include <algorithm>

namespace truetile::interp {
namespace {

// The last launches to write a buffer, which share a guard and may run side by side.
struct Writers {
  Leg* last = nullptr;
  Guard* guard = nullptr;
  int64_t after = 0;  // the turn by which those before them have ended
};

class SeriesFinder {
 public:
  // Takes each leg in order.
  void Add(Leg& leg) {
    bool reads_own = false;
    leg.launch.ForEachView([&](const View& view, const Capture& capture) {
      reads_own = reads_own || (capture.is_read && Owns(*view.buffer));
    });
    leg.series.is_first = !is_open_ || !reads_own || leg.launch.blocks != 1;
    if (leg.series.is_first) ++series_;
    is_open_ = leg.launch.blocks == 1;
    leg.launch.ForEachView([&](const View& view, const Capture& capture) {
      Buffer& buffer = *view.buffer;
      if (buffer.IsBlank() && buffer.size() <= kLargest) {
        Use& use = uses_.try_emplace(&buffer, Use{series_}).first->second;
        if (capture.is_written && !std::exchange(use.is_written, true))
          leg.series.blanks.push_back(&buffer);
      }
      is_open_ = is_open_ && (!capture.is_written || Owns(buffer));
    });
    leg.series.may_preview = is_open_;
  }

  // Whether no launch before the last one's series has used it.
  bool Owns(const Buffer& buffer) const {
    const auto found = uses_.find(&buffer);
    return found != uses_.end() && found->second.first_series == series_;
  }

 private:
  static constexpr int64_t kLargest = 1 << 20;  // that is quick to blank

  struct Use {
    int64_t first_series;
    bool is_written = false;
  };

  std::unordered_map<const Buffer*, Use> uses_;
  int64_t series_ = 0;
  bool is_open_ = false;
};

}  // namespace

Course::Course(std::span<const Launch> launches, Dependences& dependences) {
  std::unordered_map<const Buffer*, Writers> writers;
  SeriesFinder finder;
  legs_.reserve(launches.size());
  for (const Launch& launch : launches) {
    Leg& leg =
        legs_.emplace_back(Leg{launch, dependences[launch.body], legs_.empty() ? 0 : length()});
    finder.Add(leg);
    for (const Buffer* const buffer : launch.written) {
      Writers& own = writers[buffer];
      if (own.last == nullptr || !launch.IsBlockLike(own.last->launch)) {
        own.guard = &guards_.emplace_back(*buffer);
        own.after = own.last == nullptr ? 0 : own.last->end();
      } else {
        // One may read the buffer before the other's turn, or turn out to be stale.
        own.last->series.may_preview = leg.series.may_preview = false;
      }
      own.last = &leg;
      leg.guards.push_back(own.guard);
    }
    launch.ForEachView([&](const View& view, const Capture& capture) {
      const auto found = writers.find(view.buffer.get());
      if (!capture.is_read || found == writers.end()) return;
      const Writers& others = found->second;
      const int64_t turn = others.last == &leg ? others.after : others.last->end();
      leg.earliest_turn = std::max(leg.earliest_turn, turn);
      if (!finder.Owns(*view.buffer))
        leg.series.earliest_turn = std::max(leg.series.earliest_turn, turn);
    });
  }
}

const Leg& Course::LegOf(int64_t number) const {
  return *std::ranges::upper_bound(legs_, number, {}, &Leg::end);
}

int64_t Course::NextEarlyBlock(int64_t number) const {
  while (number < length()) {
    const Leg& leg = LegOf(number);
    if (leg.EarliestTurn(number) < number) break;
    const int64_t last = leg.end() - 1;
    number = leg.EarliestTurn(last) < last ? number + 1 : leg.end();
  }
  return number;
}

}  // namespace truetile::interp
