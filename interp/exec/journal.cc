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

// Whether the read would give just the tile that was stored.
bool Supplies(const Access& store, const Access& read) {
  return store.kind == AccessKind::kWrite && !store.value.origins && read.is_box() &&
         store.box.data == read.box.data && store.box.shape == read.box.shape &&
         store.box.strides == read.box.strides;
}

}  // namespace

template <class Item>
void Journal::Append(Item&& item, int64_t held_bytes) {
  events_.emplace_back(std::forward<Item>(item));
  bytes_ += static_cast<int64_t>(sizeof(Event)) + held_bytes;
  if (bytes_ <= kMaxBytes) return;
  needs_turn_ = true;
  task_->PauseAfter(0);
}

ReadPermit Journal::Read(const Access& read) {
  Guard* const guard = Guard::Of(*read.buffer, guards_);
  const OwnStrip* const own = guard != nullptr ? LastStoreUnder(read) : nullptr;
  if ((guard != nullptr && written_.size() > kMaxStripsSearched) ||
      (own != nullptr && !Supplies(StoreOf(*own), read))) {
    needs_turn_ = true;
    return std::nullopt;
  }
  Append(read, static_cast<int64_t>(read.scattered.size() * sizeof(int64_t)));
  if (own != nullptr) return ReadTerms{.pending = &StoreOf(*own).value.values};
  if (guard == nullptr) return ReadTerms{};
  has_exposed_reads_ = true;
  return ReadTerms{.lock = guard->LockToReadAhead()};
}

const Journal::OwnStrip* Journal::LastStoreUnder(const Access& read) const {
  for (const OwnStrip& own : std::views::reverse(written_)) {
    const auto overlaps = [&](const Strip& strip) { return MayOverlap(own.strip, strip); };
    if (own.buffer == read.buffer && read.AnyStrip(overlaps)) return &own;
  }
  return nullptr;
}

void Journal::Write(Access& write) {
  write.ForEachStrip([&](const Strip& strip) {
    if (written_.size() <= kMaxStripsSearched)
      written_.push_back({write.buffer, strip, events_.size()});
  });
  // A small part must not keep a large tile alive.
  Plane& values = write.value.values;
  if (values.storage.size() > 4 * values.shape.Count() * ByteSize(values.dtype) + 64) {
    values = DenseCopy(values, task_->pool());
  }
  const int64_t held = values.storage.size() + write.value.origins.storage.size() +
                       static_cast<int64_t>(write.scattered.size() * sizeof(int64_t));
  Append(std::move(write), held);
}

void Journal::Mark(Sync sync) { Append(sync, 0); }
void Journal::Report(Finding finding) { Append(std::move(finding), 0); }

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
  return has_exposed_reads_ && std::ranges::any_of(events_, [&](const Event& event) {
           const auto* const access = std::get_if<Access>(&event);
           if (access == nullptr || access->kind != AccessKind::kRead) return false;
           const Guard* const guard = Guard::Of(*access->buffer, guards_);
           return guard != nullptr && guard->IsStale(*access);
         });
}

void Journal::Replay(Port& port) {
  for (Event& event : events_) {
    if (auto* finding = std::get_if<Finding>(&event)) {
      port.Report(std::move(*finding));
    } else if (const auto* sync = std::get_if<Sync>(&event)) {
      port.Mark(*sync);
    } else if (auto& access = std::get<Access>(event); access.kind == AccessKind::kRead) {
      port.Read(access);
    } else {
      port.Write(access);
    }
  }
  if (thrown_) std::rethrow_exception(thrown_);
}

void Journal::Preview() const {
  for (const Event& event : events_) {
    const auto* const access = std::get_if<Access>(&event);
    if (access != nullptr && Modifies(access->kind)) access->Apply();
  }
}

void Journal::Clear() {
  events_.clear();
  written_.clear();
  thrown_ = nullptr;
  bytes_ = 0;
  has_exposed_reads_ = false;
  needs_turn_ = false;
}

}  // namespace truetile::interp
