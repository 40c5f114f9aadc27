// The bytes of a buffer that were stored from undefined elements.
#pragma once

#include <cstdint>
#include <map>

#include "interp/tiles/tile.h"

namespace truetile::interp {

class Taint {
 public:
  struct Run {
    int64_t end;
    Origin origin;
    Origin store;  // the op that wrote it
  };
  using Runs = std::map<int64_t, Run>;  // by first byte

  const Runs& runs() const { return runs_; }

  // The first run that ends after `offset`.
  Runs::const_iterator From(int64_t offset) const;

  // Replaces whatever [begin, run.end) held; an origin of kDefined clears it.
  void Set(int64_t begin, const Run& run);

 private:
  Runs runs_;
};

}  // namespace truetile::interp
