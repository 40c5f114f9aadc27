#include "interp/memory/buffer.h"

#include <algorithm>
#include <new>
#include <utility>

#include "interp/tiles/layout.h"
#include "interp/tiles/origins.h"

namespace truetile::interp {

Buffer::Buffer(std::string name, const TensorRef& elements, const Parameter& parameter,
               bool is_constant)
    : name_(std::move(name)),
      elements_(elements),
      parameter_(&parameter),
      is_output_(parameter.direction == Direction::kOut),
      is_constant_(is_constant),
      written_(NewSet()) {}

Buffer::Buffer(std::string name, DType dtype, const Dims& shape, Origin unwritten, bool is_shared,
               int depth)
    : name_(std::move(name)),
      owned_(std::calloc(shape.Count() + 1, ByteSize(dtype))),
      elements_(TensorRef::Dense(owned_.get(), dtype, shape)),
      is_shared_(is_shared),
      depth_(depth),
      unwritten_(unwritten),
      written_(NewSet()) {
  if (!owned_) throw std::bad_alloc();
  // A larger buffer may be used sparsely, and huge pages would then fill the memory.
  constexpr int64_t kLargestWithHugePages = int64_t{256} << 20;
  if (size() <= kLargestWithHugePages) AskForHugePages(owned_.get(), size());
}

void Buffer::Blank() {
  std::fill_n(elements_.data, size(), std::byte{0});
  written_ = NewSet();
  taint_ = {};
}

void Buffer::MarkWritten(const Strip& strip) {
  if (unwritten_ != kDefined || is_output()) written_.Add(strip);
  if (taint_.runs().empty()) return;
  strip.ForEachRun(
      [&](int64_t begin, int64_t end) { taint_.Set(begin, {end, kDefined, kDefined}); });
}

std::pair<Origin, int64_t> Buffer::OriginRun(int64_t begin, int64_t end) const {
  if (const auto run = taint_.From(begin); run != taint_.runs().end()) {
    if (run->first <= begin) return {run->second.origin, std::min(end, run->second.end)};
    end = std::min(end, run->first);
  }
  if (unwritten_ == kDefined) return {kDefined, end};
  const int64_t first_unwritten = written_.Find(false, begin, end);
  if (first_unwritten > begin) return {kDefined, first_unwritten};
  return {unwritten_, written_.Find(true, begin, end)};
}

Plane Buffer::Origins(const TensorRef& box, Pool& pool) const {
  if (IsAllDefined() || box.shape.Count() == 0) return {};
  const int last = box.rank() - 1;
  const int64_t size = ByteSize(box.dtype);
  const bool by_rows = last >= 0 && HasDenseRows(box);
  const Dims rows = by_rows ? box.shape.With(last, 1) : box.shape;
  const int64_t width = by_rows ? box.shape.back() : 1;

  // Most boxes have one origin in each row; the first mixed row widens the plane.
  Plane origins = Plane::New(kOriginDType, rows, pool);
  bool widened = false;
  bool any_undefined = false;
  ForEachIndex(rows, [&](const Dims& at) {
    const int64_t begin = box.Address(at) - elements_.data;
    const int64_t end = begin + (width * size);
    for (int64_t offset = begin; offset < end;) {
      const auto [origin, run_end] = OriginRun(offset, end);
      if (run_end < end && !std::exchange(widened, true)) {
        BroadcastInPlace(origins, box.shape);
        origins = DenseCopy(origins, pool);
      }
      Origin* const row = reinterpret_cast<Origin*>(origins.Address(at));
      if (widened) {
        std::fill(row + ((offset - begin) / size), row + ((run_end - begin) / size), origin);
      } else {
        *row = origin;
      }
      any_undefined = any_undefined || origin != kDefined;
      offset = run_end;
    }
  });
  if (!any_undefined) return {};
  BroadcastInPlace(origins, box.shape);
  return origins;
}

std::string Buffer::DescribeElement(int64_t offset) const {
  return StrCat(name_, Unflatten(offset / ByteSize(elements_.dtype), elements_.shape));
}

std::string Buffer::Describe(int64_t first, int64_t last, int64_t count) const {
  if (count == 1) return DescribeElement(first);
  const Dims from = Unflatten(first / ByteSize(elements_.dtype), elements_.shape);
  const Dims to = Unflatten(last / ByteSize(elements_.dtype), elements_.shape);
  std::string ranges;
  int64_t volume = 1;
  for (int axis = 0; axis < from.rank(); ++axis) {
    volume *= std::max<int64_t>(to[axis] + 1 - from[axis], 0);
    ranges += StrCat(axis > 0 ? ", " : "", from[axis], ':', to[axis] + 1);
  }
  if (volume == count) return StrCat(name_, '[', ranges, ']');
  return StrCat(count, " elements from ", DescribeElement(first), " to ", DescribeElement(last));
}

}  // namespace truetile::interp
