#include "interp/checks/producers.h"

#include "interp/tiles/layout.h"

namespace truetile::interp {
namespace {

// Views with the same strides are compared axis by axis. Any others whose spans meet count as
// overlapping.
bool AreApart(const TensorRef& a, int64_t offset_a, const TensorRef& b, int64_t offset_b) {
  if (a.strides != b.strides) return false;
  int64_t rest_a = offset_a;
  int64_t rest_b = offset_b;
  bool are_apart = false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    const int64_t stride = a.strides[axis];
    if (stride <= 0 || (axis > 0 && a.strides[axis - 1] % stride != 0)) return false;
    const int64_t first_a = rest_a / stride;
    const int64_t first_b = rest_b / stride;
    const int64_t end = std::max(first_a + a.shape[axis], first_b + b.shape[axis]);
    if (axis > 0 && end > a.strides[axis - 1] / stride) return false;
    are_apart =
        are_apart || first_a + a.shape[axis] <= first_b || first_b + b.shape[axis] <= first_a;
    rest_a %= stride;
    rest_b %= stride;
  }
  return are_apart && rest_a == 0 && rest_b == 0;
}

Interval BytesOf(const Buffer& buffer, const TensorRef& view) {
  if (view.shape.Count() == 0) return {};
  const auto [first, end] = Span(view);
  return {first - buffer.elements().data, end - buffer.elements().data};
}

}  // namespace

std::shared_ptr<Writers> Producers::LookUp(const Buffer& buffer, const TensorRef& view,
                                           bool supersedes) {
  Table& table = tables_[buffer];
  if (!supersedes && table.last_found && view.data == table.last_view.data &&
      HaveSameLayout(view, table.last_view)) {
    return table.last_found;
  }
  auto found = std::make_shared<Writers>();
  const Interval bytes = BytesOf(buffer, view);
  const bool is_dense = IsDense(view);
  table.entries.Visit(bytes, [&](const Interval& written, const Entry& entry) {
    if (AreApart(view, bytes.begin, *entry.layout, written.begin)) return false;
    found->serials.push_back(entry.serial);
    return supersedes &&
           (is_dense ? bytes.Covers(written)
                     : bytes.begin == written.begin && HaveSameLayout(view, *entry.layout));
  });
  table.last_view = view;
  table.last_found = supersedes ? nullptr : found;
  return found;
}

void Producers::Add(const Buffer& buffer, const TensorRef& view, int64_t serial) {
  Table& table = tables_[buffer];
  if (!table.last_layout || !HaveSameLayout(view, *table.last_layout))
    table.last_layout = std::make_shared<const TensorRef>(view);
  table.entries.Insert(BytesOf(buffer, view), {table.last_layout, serial});
  table.last_found = nullptr;
}

}  // namespace truetile::interp
