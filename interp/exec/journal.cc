#include "interp/exec/journal.h"

#include <algorithm>
#include <ranges>

#include "interp/tiles/layout.h"

namespace truetile::interp {
namespace {

constexpr int64_t kMaxBytes = int64_t{8} << 20;
// Searching more of a block's own stores for each read would cost more than waiting its turn.
constexpr size_t kMaxStripsSearched = 256;
// A block that the schedule never reaches, or that has read stale values, might never end.
constexpr int64_t kWorkAtOnce = 1 << 22;

bool AreLikeBoxes(const Access& a, const Access& b) {
  return a.is_box() && b.is_box() && HaveSameLayout(a.box, b.box);
}

bool IsPatternOf(const Access& pattern, const Access& read) {
  return pattern.op == read.op && pattern.buffer == read.buffer &&
         pattern.names_parameter == read.names_parameter && AreLikeBoxes(pattern, read);
}

// Whether the read would give just the tile that was stored.
bool Supplies(const Access& store, const Access& read) {
  return store.kind == AccessKind::kWrite && !store.value.origins &&
         store.box.data == read.box.data && AreLikeBoxes(store, read);
}

}  // namespace

const Access& Journal::KeptRead::Restore() const {
  pattern->box.data = address;
  return *pattern;
}

Access& Journal::Keep(Access&& access) {
  bytes_ += static_cast<int64_t>(sizeof(Access) + (access.scattered.size() * sizeof(int64_t))) +
            access.value.values.storage.size() + access.value.origins.storage.size();
  return accesses_.emplace_back(std::move(access));
}

void Journal::Append(const Event& event) {
  events_.push_back(event);
  bytes_ += sizeof(Event);
  if (bytes_ > kMaxBytes) {
    needs_turn_ = true;
    task_->PauseAfter(0);
  }
}

Journal::KeptRead Journal::KeepRead(const Access& read) {
  Access*& pattern = patterns_[read.op % patterns_.size()];
  if (pattern == nullptr || !IsPatternOf(*pattern, read)) pattern = &Keep(Access(read));
  const KeptRead kept{pattern, read.box.data};
  Append(kept);
  return kept;
}

ReadPermit Journal::Read(const Access& read) {
  Guard* const guard = Guard::Of(*read.buffer, guards_);
  const bool is_unsure = guard != nullptr && written_.size() > kMaxStripsSearched;
  const Access* const store = guard != nullptr && !is_unsure ? LastStoreUnder(read) : nullptr;
  if (is_unsure || (store != nullptr && !Supplies(*store, read))) {
    needs_turn_ = true;
    return std::nullopt;
  }
  const KeptRead kept = KeepRead(read);
  if (store != nullptr) return ReadTerms{.pending = &store->value.values};
  if (guard == nullptr) return ReadPermit(std::in_place);
  exposed_reads_.emplace_back(guard, kept);
  bytes_ += sizeof(exposed_reads_.back());
  return ReadTerms{.lock = guard->LockToReadAhead()};
}

const Access* Journal::LastStoreUnder(const Access& read) const {
  for (const OwnStrip& own : std::views::reverse(written_)) {
    const auto overlaps = [&](const Strip& strip) { return MayOverlap(own.strip, strip); };
    if (own.store->buffer == read.buffer && read.AnyStrip(overlaps)) return own.store;
  }
  return nullptr;
}

void Journal::Write(Access& write) {
  // A small part must not keep a large tile alive.
  Plane& values = write.value.values;
  if (values.storage.size() > 4 * values.shape.Count() * ByteSize(values.dtype) + 64) {
    values = DenseCopy(values, task_->pool());
  }
  Access& store = Keep(std::move(write));
  Append(&store);
  store.ForEachStrip([&](const Strip& strip) {
    if (written_.size() <= kMaxStripsSearched) written_.push_back({&store, strip});
  });
}

void Journal::Mark(Sync sync) { Append(sync); }

void Journal::Report(Finding finding) {
  bytes_ += sizeof(Finding);
  Append(&findings_.emplace_back(std::move(finding)));
}

bool Journal::Record(Task& task, std::span<Guard* const> guards) {
  task_ = &task;
  guards_ = guards;
  try {
    return task.Resume(*this, kWorkAtOnce) == TaskState::kPaused && !needs_turn_;
  } catch (...) {
    thrown_ = std::current_exception();
    return false;
  }
}

bool Journal::IsStale() const {
  return std::ranges::any_of(
      exposed_reads_, [](const auto& read) { return read.first->IsStale(read.second.Restore()); });
}

void Journal::Replay(Port& port) {
  for (const Event& event : events_) {
    if (const auto* read = std::get_if<KeptRead>(&event)) {
      port.Read(read->Restore());
    } else if (const auto* write = std::get_if<Access*>(&event)) {
      port.Write(**write);
    } else if (const auto* sync = std::get_if<Sync>(&event)) {
      port.Mark(*sync);
    } else {
      port.Report(std::move(*std::get<Finding*>(event)));
    }
  }
  if (thrown_) std::rethrow_exception(thrown_);
}

void Journal::Preview() const {
  for (const Access& access : accesses_) {
    if (Modifies(access.kind)) access.Apply();
  }
}

}  // namespace truetile::interp
