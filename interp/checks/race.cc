#include "interp/checks/race.h"

#include <algorithm>

namespace truetile::interp {
namespace {

constexpr std::array kKinds{AccessKind::kWrite, AccessKind::kAtomic, AccessKind::kRead,
                            AccessKind::kAtomicRead};

size_t Number(AccessKind kind) { return static_cast<size_t>(kind); }

}  // namespace

void RaceCheck::OnPhase(int64_t blocks) {
  has_many_blocks_ = blocks > 1;
  has_released_ = false;
  levels_[0].acquirer.reset();
  levels_[0].histories.clear();
  levels_[0].latest = nullptr;
}

void RaceCheck::OnSync(Sync sync, const Actor& actor) {
  levels_[0].point = actor.block;
  if (sync == Sync::kFork) levels_.emplace_back();
  if (sync == Sync::kNextPoint) ++levels_.back().point;
  if (sync == Sync::kJoin) levels_.pop_back();
  if (sync == Sync::kRelease) has_released_ = true;
  if (sync == Sync::kAcquire && has_released_) {
    for (Level& level : levels_) level.acquirer = level.point;
  }
}

void RaceCheck::Remember(History& history, const Record& record) {
  // A loop's accesses mostly continue one of the last few records.
  constexpr size_t kLookBack = 4;
  const size_t size = history.records.size();
  for (size_t i = size; i > history.settled && i + kLookBack > size; --i) {
    Record& earlier = history.records[i - 1];
    if (earlier.op == record.op && Extend(earlier.strip, record.strip)) return;
  }
  history.records.push_back(record);
}

void RaceCheck::OnAccess(const Access& access, const Actor& actor) {
  if (!access.is_changing) return;
  levels_[0].point = actor.block;
  // A buffer that a point made is its own, and only the levels within that point share it.
  const int first = std::max(access.buffer->depth(), int{!has_many_blocks_});
  for (size_t i = first; i < levels_.size(); ++i) Check(levels_[i], access, actor);
}

RaceCheck::History& RaceCheck::Level::HistoryOf(const Buffer& buffer) {
  if (latest != nullptr && latest->first == &buffer) return latest->second;
  auto found = histories.find(&buffer);
  if (found == histories.end()) {
    History empty{{buffer.NewSet(), buffer.NewSet(), buffer.NewSet(), buffer.NewSet()}};
    found = histories.emplace(&buffer, std::move(empty)).first;
  }
  return (latest = &*found)->second;
}

void RaceCheck::Check(Level& level, const Access& access, const Actor& actor) {
  History& history = level.HistoryOf(*access.buffer);
  for (; history.settled < history.records.size(); ++history.settled) {
    const Record& record = history.records[history.settled];
    if (record.point == level.point) break;
    history.earlier[Number(record.kind)].Add(record.strip);
  }

  const LocationId location = program_.op(access.op).location;
  const ByteSet& updated = history.earlier[Number(AccessKind::kAtomic)];
  if (access.Rounds() && level.acquirer != level.point &&
      !findings_.Has(codes::kOrderDependent, Severity::kNote, location) &&
      access.AnyStrip([&](const Strip& strip) { return updated.ContainsAny(strip); })) {
    findings_.Add(OrderDependent(access, &level == levels_.data() ? "block" : "point", location),
                  actor);
  }

  bool races = false;
  access.ForEachStrip([&](const Strip& strip) {
    for (const AccessKind kind : kKinds) {
      races = races ||
              (Conflict(access.kind, kind) && history.earlier[Number(kind)].ContainsAny(strip));
    }
    Remember(history, {strip, level.point, access.op, access.kind});
  });
  if (races && level.acquirer != level.point)
    Report(history, &level == levels_.data() ? "block" : "point", access, actor);
}

void RaceCheck::Report(const History& history, std::string_view who, const Access& access,
                       const Actor& actor) {
  const LocationId location = program_.op(access.op).location;
  if (findings_.Has(codes::kRace, Severity::kError, location)) return;

  // The shared elements: [0] where a store only repeats the bits that are there, [1] the others.
  std::array<Extent, 2> shared;
  access.ForEachOffset([&](int64_t offset, const Dims& at) {
    const auto met = [&](AccessKind kind) {
      return Conflict(access.kind, kind) && history.earlier[Number(kind)].Contains(offset);
    };
    if (std::ranges::none_of(kKinds, met)) return;
    // If one block read it and one wrote it, the bits that are there may not be those that were
    // read.
    const bool repeats =
        access.kind == AccessKind::kWrite && !met(AccessKind::kAtomic) &&
        !((met(AccessKind::kRead) || met(AccessKind::kAtomicRead)) && met(AccessKind::kWrite)) &&
        !access.Changes(offset, at);
    shared[repeats ? 0 : 1].Add(offset);
  });
  const bool harmful = shared[1].count > 0;
  const Severity severity = harmful ? Severity::kError : Severity::kWarning;
  if (findings_.Has(codes::kRace, severity, location)) return;

  const Extent& overlap = shared[harmful ? 1 : 0];
  const Record& other = *std::ranges::find_if(history.records, [&](const Record& record) {
    return Conflict(access.kind, record.kind) && record.strip.Contains(overlap.first);
  });
  const Buffer& buffer = *access.buffer;
  Extent theirs;
  theirs.Add(other.strip, ByteSize(buffer.elements().dtype));
  const bool one_reads = !Modifies(access.kind) || !Modifies(other.kind);
  findings_.Add(
      {.code = codes::kRace,
       .severity = severity,
       .message = StrCat(one_reads ? StrCat("one ", who, " reads and another writes ")
                                   : StrCat("two ", who, "s write "),
                         overlap.Describe(buffer), " and nothing orders them",
                         harmful ? "" : "; the store repeats the bits that are there"),
       .label = StrCat(Does(access.kind), ' ', access.Describe()),
       .notes = {{StrCat(who, ' ', other.point, ' ', Did(other.kind), ' ', theirs.Describe(buffer)),
                  program_.op(other.op).location}},
       .help = one_reads
                   ? "move one of the two accesses to another task"
                   : StrCat("give each ", who, " its own elements, or make both stores atomic"),
       .location = location},
      actor);
}

}  // namespace truetile::interp
