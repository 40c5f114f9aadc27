// Positions in the user's source.
#pragma once

#include <compare>
#include <cstdint>

namespace truetile {

using LocationId = int32_t;
inline constexpr LocationId kNoLocation = -1;

// Lines and columns count from 1, and columns count characters. The end is exclusive.
struct Location {
  int32_t file = 0;  // into Kernel::files
  int32_t line = 0;
  int32_t column = 0;
  int32_t end_line = 0;
  int32_t end_column = 0;
  LocationId caller = kNoLocation;  // the call that this code was inlined at
  bool in_ir_text = false;          // the op named no source, so this is its own line of IR

  friend auto operator<=>(const Location&, const Location&) = default;
};

}  // namespace truetile
