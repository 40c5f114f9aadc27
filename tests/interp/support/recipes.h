// For each op on tiles, how to write a random use of it.
#pragma once

#include <string_view>
#include <vector>

#include "tests/interp/support/tile_writer.h"

namespace truetile::test {

struct Recipe {
  std::string_view op;
  bool (*accepts)(DType);
  // Applies the op to x, making up the other operands and the attributes.
  Tile (*write)(TileWriter& writer, std::string_view op, const Tile& x);
  int effort = 1;  // ops with more attributes and fast paths get more trials
};

const std::vector<Recipe>& Recipes();

// Writes `length` random ops, each on the last result or an earlier one. Gives the results.
std::vector<Tile> WriteChain(TileWriter& writer, int length);

}  // namespace truetile::test
