// The events of a run. They come on one thread, in the order of the canonical schedule.
#pragma once

#include <cstdint>
#include <string_view>

#include "interp/memory/access.h"

namespace truetile::interp {

inline constexpr int64_t kNoBlock = -1;
inline constexpr int64_t kNoRank = -1;

// Who is running.
struct Actor {
  std::string_view task;
  int64_t block = kNoBlock;
  int64_t rank = kNoRank;
};

// What orders accesses within a phase.
enum class Sync : uint8_t {
  kFork,  // a parallel op begins
  kNextPoint,
  kJoin,
  kAcquire,
  kRelease,
};

class Observer {
 public:
  virtual ~Observer() = default;

  // From here to the next phase, nothing orders these blocks. A barrier starts a new phase.
  virtual void OnPhase(int64_t /*blocks*/) {}
  virtual void OnSync(Sync /*sync*/, const Actor& /*actor*/) {}

  // Comes before the access takes effect. Reads are left out where they can concern no check:
  // of a buffer that is not changing, unless it is an output with unwritten elements.
  virtual void OnAccess(const Access& access, const Actor& actor) = 0;
};

}  // namespace truetile::interp
