#include "interp/exec/ordering.h"

#include <algorithm>

namespace truetile::interp {
namespace {

// From the first byte of a view to just past its last.
std::pair<const std::byte*, const std::byte*> Reach(const TensorRef& view) {
  if (view.shape.Count() == 0) return {};
  Dims last = view.shape;
  for (int axis = 0; axis < last.rank(); ++axis) --last[axis];
  return {view.data, view.Address(last) + ByteSize(view.dtype)};
}

// Whether two views overlap of which one is written. In a shared buffer, that must be the earlier
// one, and counts only with `in_shared`.
bool Conflict(const Launch& later, const Launch& earlier, bool in_shared) {
  bool conflict = false;
  later.ForEachView([&](const View& a, bool writes_a) {
    earlier.ForEachView([&](const View& b, bool writes_b) {
      if (conflict || a.buffer.get() != b.buffer.get()) return;
      const auto [a_begin, a_end] = Reach(a.elements);
      const auto [b_begin, b_end] = Reach(b.elements);
      const bool counts = a.buffer->is_shared() ? in_shared && writes_b : writes_a || writes_b;
      conflict = counts && a_begin < b_end && b_begin < a_end;
    });
  });
  return conflict;
}

}  // namespace

bool DispatchFollows(const Launch& later, const Launch& earlier) {
  return later.rank == earlier.rank || Conflict(later, earlier, /*in_shared=*/false);
}

bool TaskFollows(const Launch& later, const Launch& earlier) {
  return std::ranges::count(later.after, earlier.id) > 0 ||
         Conflict(later, earlier, /*in_shared=*/true);
}

}  // namespace truetile::interp
