#include "interp/exec/course.h"

#include <algorithm>

namespace truetile::interp {
namespace {

// The last launches to write a buffer, which share a guard and may run side by side.
struct Writers {
  const Launch* last = nullptr;
  Guard* guard = nullptr;
  int64_t after = 0;  // the turn by which those before them have ended
  int64_t end = 0;
};

}  // namespace

Course::Course(std::span<const Launch> launches, Dependences& dependences) {
  std::unordered_map<const Buffer*, Writers> writers;
  legs_.reserve(launches.size());
  for (const Launch& launch : launches) {
    Leg& leg =
        legs_.emplace_back(Leg{launch, dependences[launch.body], legs_.empty() ? 0 : length()});
    for (const Buffer* const buffer : launch.written) {
      Writers& own = writers[buffer];
      if (own.last == nullptr || !launch.IsBlockLike(*own.last)) {
        own.guard = &guards_.emplace_back(*buffer);
        own.after = own.end;
      }
      own.last = &launch;
      own.end = leg.end();
      leg.guards.push_back(own.guard);
    }
    launch.ForEachView([&](const View& view, const Capture& capture) {
      const auto found = writers.find(view.buffer.get());
      if (!capture.is_read || found == writers.end()) return;
      const Writers& others = found->second;
      leg.earliest_turn =
          std::max(leg.earliest_turn, others.last == &launch ? others.after : others.end);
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
