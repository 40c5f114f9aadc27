#include "interp/tolerance/tap.h"

#include <algorithm>
#include <cmath>

#include "interp/tolerance/pooling.h"
#include "interp/variation/conversion.h"

namespace truetile::interp {
namespace {

// Whether only whole other values can take its place, so that no margin means anything.
bool IsDiscrete(const Reach& reach, DType dtype) {
  const bool is_integer = reach.level == Reach::Level::kVaried && !IsFloat(dtype);
  return reach.is_chosen && (reach.level == Reach::Level::kExact || is_integer);
}

}  // namespace

Tap::Tap(std::string name, DType dtype, const Dims& shape, const std::byte* initial,
         const std::byte* dump)
    : bounds_{.name = std::move(name), .line_length = LineLength(shape)},
      dtype_(dtype),
      size_(ByteSize(dtype)),
      initial_(initial),
      dump_(dump),
      slots_(shape.Count() / bounds_.line_length, -1) {
  // Pages that are never used cost nothing, and growing would copy.
  bounds_.exact.reserve(shape.Count() * size_);
  bounds_.writers.reserve(shape.Count());
  if (initial != nullptr) memory_.assign(initial, initial + (shape.Count() * size_));
}

int64_t Tap::SlotOf(int64_t line) {
  if (slots_[line] >= 0) return slots_[line];
  bounds_.lines.push_back(line);
  const int64_t bytes = bounds_.line_length * size_;
  const size_t count = bounds_.lines.size() * bounds_.line_length;
  bounds_.exact.resize(count * size_);
  if (initial_ != nullptr)
    std::copy_n(initial_ + (line * bytes), bytes, bounds_.exact.end() - bytes);
  bounds_.writers.resize(count, -1);
  if (dump_ != nullptr) {
    results_.insert(results_.end(), bounds_.exact.end() - bytes, bounds_.exact.end());
    writes_.resize(count);
    writes_left_.resize(count);
  }
  return slots_[line] = static_cast<int32_t>(bounds_.lines.size() - 1);
}

void Tap::Begin(Use use) {
  use_ = use;
  writes_left_ = writes_;
  if (dump_ != nullptr) results_ = bounds_.exact;
}

void Tap::Note(const Access& write, int32_t store) {
  written_ = write.buffer->elements().data;
  write.ForEachStrip([&](const Strip& strip) {
    for (int64_t i = 0; i < strip.count; ++i)
      NoteRun((strip.begin + (i * strip.stride)) / size_, strip.length / size_, store);
  });
}

void Tap::NoteRun(int64_t first, int64_t count, int32_t store) {
  const int64_t length = bounds_.line_length;
  for (int64_t taken = 0; count > 0; first += taken, count -= taken) {
    taken = std::min(count, length - (first % length));
    const int64_t kept = (SlotOf(first / length) * length) + (first % length);
    if (dump_ == nullptr && use_ == Use::kExact) std::fill_n(&bounds_.writers[kept], taken, store);
    for (int64_t i = 0; dump_ != nullptr && i < taken; ++i) {
      if (use_ == Use::kCount) {
        ++writes_[kept + i];
      } else if (--writes_left_[kept + i] <= 0) {
        last_writes_.push_back({written_ + ((first + i) * size_), first + i, kept + i});
        if (use_ == Use::kExact) bounds_.writers[kept + i] = store;
      }
    }
  }
}

void Tap::Substitute() {
  for (const LastWrite& last : last_writes_)
    std::copy_n(last.address, size_, &results_[last.kept * size_]);
  for (const LastWrite& last : last_writes_)
    std::copy_n(dump_ + (last.element * size_), size_, last.address);
  last_writes_.clear();
}

const std::byte* Tap::ResultsOf(size_t slot) const {
  const int64_t bytes = bounds_.line_length * size_;
  return dump_ != nullptr ? &results_[slot * bytes] : &memory_[bounds_.lines[slot] * bytes];
}

void Tap::End(Use use, std::span<const Reach* const> reaches) {
  last_writes_.clear();
  const int64_t bytes = bounds_.line_length * size_;
  for (size_t slot = 0; use == Use::kExact && slot < bounds_.lines.size(); ++slot)
    std::copy_n(ResultsOf(slot), bytes, &bounds_.exact[slot * bytes]);
  if (use != Use::kCount) KeepNewLines();
  if (use != Use::kCount && use != Use::kExact && use != Use::kDiscard) TakeInLines(use, reaches);
  if (initial_ == nullptr) return;
  for (const int64_t line : bounds_.lines)
    std::copy_n(initial_ + (line * bytes), bytes, &memory_[line * bytes]);
}

// A varied run may write lines that no run has written before.
void Tap::KeepNewLines() {
  const size_t known = exact_.size();
  const size_t count = bounds_.writers.size();
  exact_.resize(count);
  ToDoubles(bounds_.exact.data() + (known * size_), dtype_, std::span(exact_).subspan(known));
  for (std::vector<double>* const limits : {&bounds_.low, &bounds_.high})
    limits->insert(limits->end(), exact_.begin() + static_cast<int64_t>(known), exact_.end());
  deviations_.resize(count);
  bounds_.kinds.resize(count);
}

void Tap::TakeInLines(Use use, std::span<const Reach* const> reaches) {
  // For the elements that the exact run leaves alone.
  static const Reach kMisplaced{.is_chosen = true, .is_jumbled = true};
  const size_t length = bounds_.line_length;
  std::vector<double> values(length);
  for (size_t slot = 0; slot < bounds_.lines.size(); ++slot) {
    ToDoubles(ResultsOf(slot), dtype_, values);
    if (use == Use::kTieChoice)
      tie_choices_.insert(tie_choices_.end(), values.begin(), values.end());
    const int32_t* const writers = &bounds_.writers[slot * length];
    for (size_t first = 0, end = 0; first < length; first = end) {
      while (end < length && writers[end] == writers[first]) ++end;
      TakeIn((slot * length) + first, std::span(values).subspan(first, end - first), use,
             writers[first] < 0 ? kMisplaced : *reaches[writers[first]]);
    }
  }
}

void Tap::TakeIn(size_t first, std::span<const double> values, Use use, const Reach& reach) {
  const bool is_rounded = reach.level == Reach::Level::kRounded;
  const bool is_discrete = IsDiscrete(reach, dtype_);
  if (use == Use::kLimit && !is_rounded) return;
  if (reach.level == Reach::Level::kVaried && !is_discrete) {
    // Its radius will take in every finite value.
    if (Observe(std::span(exact_).subspan(first, values.size()), values,
                std::span(deviations_).subspan(first)))
      return;
  }
  const bool checks_crowds =
      use == Use::kTieCheck && reach.is_chosen && (is_discrete || is_rounded);
  for (size_t i = first; const double value : values) {
    double& low = bounds_.low[i];
    double& high = bounds_.high[i];
    Bound& kind = bounds_.kinds[i];
    const bool is_third = is_discrete && low < high && value != low && value != high;
    const bool is_crowded =
        checks_crowds && i < tie_choices_.size() && std::islessgreater(value, tie_choices_[i]);
    if ((is_third || is_crowded) && kind != Bound::kFree)
      kind = reach.is_jumbled ? Bound::kFree : Bound::kCrowd;
    if (std::isnan(value) != std::isnan(low)) kind = Bound::kFree;
    low = std::min(low, value);
    high = std::max(high, value);
    ++i;
  }
}

TensorBounds Tap::Finish(std::span<const Reach* const> reaches) && {
  std::vector<double> radii(exact_.size());
  Radii(exact_, deviations_, bounds_.line_length, dtype_, radii);
  for (size_t i = 0; i < exact_.size(); ++i) {
    if (bounds_.writers[i] < 0 || bounds_.kinds[i] == Bound::kFree) continue;
    const Reach& reach = *reaches[bounds_.writers[i]];
    if (reach.is_unordered) {
      bounds_.kinds[i] = Bound::kFree;
    } else if (IsDiscrete(reach, dtype_)) {
      if (bounds_.low[i] < bounds_.high[i] && bounds_.kinds[i] != Bound::kCrowd)
        bounds_.kinds[i] = Bound::kTie;
    } else if (reach.level == Reach::Level::kVaried) {
      bounds_.low[i] = std::min(bounds_.low[i], exact_[i] - radii[i]);
      bounds_.high[i] = std::max(bounds_.high[i], exact_[i] + radii[i]);
    }
  }
  return std::move(bounds_);
}

}  // namespace truetile::interp
