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
  levels_[0].histories.Clear();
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

void RaceCheck::History::Settle() {
  for (; settled < records.size(); ++settled) {
    earlier[Number(records[settled].kind)].Add(records[settled].strip);
  }
}

inline bool RaceCheck::History::Conflicts(AccessKind kind, const Strip& strip) const {
  return settled > 0 && std::ranges::any_of(kKinds, [&](AccessKind other) {
           return Conflict(kind, other) && earlier[Number(other)].ContainsAny(strip);
         });
}

inline void RaceCheck::History::Remember(const Record& record) {
  // A loop's accesses mostly continue one of the last few records.
  constexpr size_t kLookBack = 4;
  const size_t size = records.size();
  for (size_t i = size; i > settled && i + kLookBack > size; --i) {
    Record& recent = records[i - 1];
    if (recent.op == record.op && Extend(recent.strip, record.strip)) return;
  }
  records.push_back(record);
}

[[gnu::flatten]] void RaceCheck::Check(Level& level, const Access& access, const Actor& actor) {
  History& history = level.histories[*access.buffer];
  if (std::exchange(history.point, level.point) != level.point) history.Settle();
  bool races = false;
  access.ForEachStrip([&](const Strip& strip) {
    races = races || history.Conflicts(access.kind, strip);
    history.Remember({strip, level.point, access.op, access.kind});
  });
  if (level.acquirer == level.point) return;
  if (access.Rounds()) CheckOrder(history, PointOf(level), access, actor);
  if (races) Report(history, PointOf(level), access, actor);
}

void RaceCheck::OnAccess(const Access& access, const Actor& actor) {
  if (!access.is_changing) return;
  levels_[0].point = actor.block;
  // A buffer that a point made is its own, and only the levels within that point share it.
  const int first = std::max(access.buffer->depth(), int{!has_many_blocks_});
  for (size_t i = first; i < levels_.size(); ++i) Check(levels_[i], access, actor);
}

void RaceCheck::CheckOrder(const History& history, std::string_view who, const Access& sum,
                           const Actor& actor) {
  const LocationId location = program_.op(sum.op).location;
  const ByteSet& updated = history.earlier[Number(AccessKind::kAtomic)];
  if (!findings_.Has(codes::kOrderDependent, Severity::kNote, location) &&
      sum.AnyStrip([&](const Strip& strip) { return updated.ContainsAny(strip); })) {
    findings_.Add(OrderDependent(sum, who, location), actor);
  }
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
