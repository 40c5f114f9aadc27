#include "interp/checks/trace.h"

#include <algorithm>
#include <utility>

namespace truetile::interp {

void Trace::Begin(const Strip& strip) {
  constexpr size_t kMostStrips = 4096;
  const Strip finished = std::exchange(last_, strip);
  if (finished.length == 0) return;
  if (!earlier_) earlier_ = std::make_unique<Earlier>();
  std::vector<Strip>& strips = earlier_->strips;
  // A finished row of tiles may continue the rows before it.
  if (strips.empty() || !Extend(strips.back(), finished)) strips.push_back(finished);
  if (strips.size() == kMostStrips) Bytes();
}

const ByteSet& Trace::Bytes() {
  if (!earlier_) earlier_ = std::make_unique<Earlier>();
  auto& [strips, known] = *earlier_;
  ByteSet& bytes = known ? *known : known.emplace(buffer_->NewSet());
  for (const Strip& strip : std::exchange(strips, {})) bytes.Add(strip);
  bytes.Add(std::exchange(last_, {}));
  return bytes;
}

bool Trace::Meets(const Strip& strip) {
  constexpr size_t kFewStrips = 16;
  if (!hull_.Meets({strip.begin, strip.end()})) return false;
  if (earlier_ && (earlier_->bytes || earlier_->strips.size() >= kFewStrips))
    return Bytes().ContainsAny(strip);
  const auto overlaps = [&](const Strip& own) { return Overlap(own, strip); };
  return overlaps(last_) || (earlier_ && std::ranges::any_of(earlier_->strips, overlaps));
}

std::string Trace::Describe() {
  const ByteSet& bytes = Bytes();
  Extent extent;
  for (int64_t at = hull_.begin; at < hull_.end;) {
    const int64_t run_end = bytes.Find(false, at, hull_.end);
    extent.Add({at, run_end - at}, ByteSize(buffer_->elements().dtype));
    at = bytes.Find(true, run_end, hull_.end);
  }
  return extent.Describe(*buffer_);
}

}  // namespace truetile::interp
