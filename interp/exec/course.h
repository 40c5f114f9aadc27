// The blocks of a series of launches, numbered by their turns, and how early each may start.
#pragma once

#include <atomic>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "interp/exec/guard.h"
#include "interp/exec/task.h"

namespace truetile::interp {

// For each routine, whether its blocks have been seen to read what others of them write.
using Dependences = std::unordered_map<const Routine*, std::atomic<bool>>;

// A *series* is consecutive launches of one block, each of which reads blank scratch that only
// those before it have used. A thread that runs them ahead may *preview* each, by making its stores
// early, so that the next can start. It blanks the scratch again before the first one's turn.
struct SeriesRole {
  bool is_first = true;
  bool may_preview = false;
  int64_t earliest_turn = 0;    // if those before it have been previewed
  std::vector<Buffer*> blanks;  // that it is the first to write
};

// One launch.
struct Leg {
  const Launch& launch;
  std::atomic<bool>& has_dependent_blocks;
  int64_t first;
  int64_t earliest_turn = 0;   // by which the earlier launches have written all that it reads
  std::vector<Guard*> guards;  // of the buffers that it may write
  SeriesRole series;

  int64_t end() const { return first + launch.blocks; }
  bool RunsInTurn() const { return launch.body->is_serial || has_dependent_blocks; }
  int64_t EarliestTurn(int64_t number) const { return RunsInTurn() ? number : earliest_turn; }
};

class Course {
 public:
  Course(std::span<const Launch> launches, Dependences& dependences);

  int64_t length() const { return legs_.back().end(); }
  const Leg& LegOf(int64_t number) const;
  // The first block from this one on that may start before its turn, or else the length.
  int64_t NextEarlyBlock(int64_t number) const;

 private:
  std::deque<Guard> guards_;
  std::vector<Leg> legs_;
};

}  // namespace truetile::interp
