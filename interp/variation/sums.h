// Float sums as a device makes them: rounded at each step, in some order.
#pragma once

#include <cstdint>

#include "interp/compute/compute.h"
#include "interp/variation/dice.h"

namespace truetile::interp {

enum class SumStyle : uint8_t {
  kSequential,
  kRotated,  // sequential, from any term on and in either direction
  kEvenAndOdd,
  kPairwise,
  kLanes,    // a running sum in each lane of a vector, and then a tree
  kBlocked,  // a running sum of the totals of blocks
};
inline constexpr int64_t kSumStyles = static_cast<int64_t>(SumStyle::kBlocked) + 1;

// Each gives its op's result in the working dtype. A contraction accumulates in that dtype, and a
// reduce or a scan in its own.
Plane VariedContract(const TileCall& call, SumStyle style, Dice dice);
Plane VariedReduce(const TileCall& call, SumStyle style, Dice dice);
Plane VariedScan(const TileCall& call, SumStyle style, Dice dice);

}  // namespace truetile::interp
