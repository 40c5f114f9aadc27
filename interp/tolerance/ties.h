// Settles the ties of a sort, a merge or an arg-reduce in favour of one candidate.
#pragma once

#include <cstdint>

#include "interp/tolerance/spread.h"

namespace truetile::interp {

enum class TieRule : uint8_t {
  kLowest,
  kHighest,
  kHighestOfTwo,  // and the lowest of more, so that it differs from kHighest only in a crowd
};

// Changes the indices that the call has computed. Two keys tie if their intervals meet. Every place
// of a tie gets the same candidate, since a later merge could undo an exchange.
void SettleTies(const TileCall& call, const Reals& radii, TieRule rule);

}  // namespace truetile::interp
