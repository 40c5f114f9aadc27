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

int64_t BytesOfOffsets(const Access& access) {
  return static_cast<int64_t>(access.scattered.size() * sizeof(int64_t));
}

// Whether the read would give just the tile that was stored.
bool Supplies(const Access& store, const Access& read) {
  return store.kind == AccessKind::kWrite && !store.value.origins && read.is_box() &&
         store.box.data == read.box.data && store.box.shape == read.box.shape &&
         store.box.strides == read.box.strides;
}

}  // namespace

template <class Item>
const auto& Journal::Append(Item&& item, int64_t held_bytes) {
  bytes_ += static_cast<int64_t>(sizeof(Event)) + held_bytes;
  if (bytes_ > kMaxBytes) {
    needs_turn_ = true;
    task_->PauseAfter(0);
  }
  return std::get<std::remove_cvref_t<Item>>(events_.emplace_back(std::forward<Item>(item)));
}

ReadPermit Journal::Read(const Access& read) {
  const auto keep = [&]() -> const Access& { return Append(read, BytesOfOffsets(read)); };
  Guard* const guard = Guard::Of(*read.buffer, guards_);
  if (guard == nullptr) {
    keep();
    return ReadTerms{};
  }
  if (written_.size() <= kMaxStripsSearched) {
    const Access* const store = LastStoreUnder(read);
    if (store == nullptr) {
      exposed_reads_.emplace_back(guard, &keep());
      return ReadTerms{.lock = guard->LockToReadAhead()};
    }
    if (Supplies(*store, read)) {
      keep();
      return ReadTerms{.pending = &store->value.values};
    }
  }
  needs_turn_ = true;
  return std::nullopt;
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
  const int64_t held = values.storage.size() + write.value.origins.storage.size();
  const int64_t offsets = BytesOfOffsets(write);
  const Access& store = Append(std::move(write), held + offsets);
  store.ForEachStrip([&](const Strip& strip) {
    if (written_.size() <= kMaxStripsSearched) written_.push_back({&store, strip});
  });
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
  return std::ranges::any_of(exposed_reads_,
                             [](const auto& read) { return read.first->IsStale(*read.second); });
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

}  // namespace truetile::interp
