// The unit in which footprints are kept.
#pragma once

#include <cstdint>

namespace truetile::interp {

// `count` runs of `length` bytes in a buffer, `stride` bytes apart and in rising order.
struct Strip {
  int64_t begin = 0;
  int64_t length = 0;
  int64_t count = 1;
  int64_t stride = 0;

  int64_t end() const { return begin + ((count - 1) * stride) + length; }

  bool Contains(int64_t offset) const {
    return offset >= begin && offset < end() && (count == 1 || (offset - begin) % stride < length);
  }

  // Whether `holds(begin, end)` for some run.
  template <class Holds>
  bool AnyRun(Holds&& holds) const {
    for (int64_t i = 0, at = begin; i < count; ++i, at += stride) {
      if (holds(at, at + length)) return true;
    }
    return false;
  }

  template <class Visit>
  void ForEachRun(Visit&& visit) const {
    for (int64_t i = 0, at = begin; i < count; ++i, at += stride) visit(at, at + length);
  }
};

// False only if the strips certainly share no byte. It is exact if `b` is one run.
inline bool MayOverlap(const Strip& a, const Strip& b) {
  if (a.end() <= b.begin || b.end() <= a.begin) return false;
  const int64_t stride = a.count > 1 ? a.stride : b.stride;
  if (stride == 0 || (b.count > 1 && b.stride != stride)) return true;
  const int64_t phase = (((b.begin - a.begin) % stride) + stride) % stride;
  return phase < a.length || phase + b.length > stride;
}

inline bool Overlap(const Strip& a, const Strip& b) {
  return MayOverlap(a, b) &&
         b.AnyRun([&](int64_t begin, int64_t end) { return MayOverlap(a, {begin, end - begin}); });
}

// Grows `strip` by `next` if the two make one strip.
inline bool Extend(Strip& strip, const Strip& next) {
  if (next.count == strip.count && next.stride == strip.stride) {
    if (next.begin == strip.begin && next.length == strip.length) return true;
    if (next.begin == strip.begin + strip.length &&
        (strip.count == 1 || strip.length + next.length <= strip.stride)) {
      strip.length += next.length;
      return true;
    }
  }
  const int64_t stride = strip.count > 1 ? strip.stride : next.begin - strip.begin;
  if (next.count > 1 || next.length != strip.length || stride < strip.length ||
      next.begin != strip.begin + (strip.count * stride)) {
    return false;
  }
  strip = {strip.begin, strip.length, strip.count + 1, stride};
  return true;
}

}  // namespace truetile::interp
