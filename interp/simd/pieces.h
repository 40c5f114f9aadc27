// Cuts a matrix into pieces that are each consecutive in row-major order.
#pragma once

#include <algorithm>
#include <cstdint>

namespace truetile::interp::simd {

// Some whole rows, or a part of one.
struct Piece {
  int64_t top;
  int64_t rows;
  int64_t left;
  int64_t columns;
};

// Whether `accepts` holds for each piece of at most `most` elements. It stops at the first refusal.
template <class Accepts>
bool AllPieces(int64_t rows, int64_t columns, int64_t most, Accepts accepts) {
  const int64_t height = rows * columns <= most ? rows : std::max<int64_t>(most / columns, 1);
  for (int64_t top = 0; top < rows; top += height) {
    for (int64_t left = 0; left < columns; left += most) {
      if (!accepts(Piece{top, std::min(height, rows - top), left, std::min(most, columns - left)}))
        return false;
    }
  }
  return true;
}

}  // namespace truetile::interp::simd
