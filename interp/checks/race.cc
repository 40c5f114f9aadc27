#include "interp/checks/race.h"

#include <algorithm>

namespace truetile::interp {
namespace {

constexpr std::array<AccessKind, 3> kKinds{AccessKind::kWrite, AccessKind::kAtomic,
                                           AccessKind::kRead};
constexpr std::array<std::string_view, 3> kDoes{"reads", "writes", "atomically updates"};
constexpr std::array<std::string_view, 3> kDid{"read", "wrote", "atomically updated"};

size_t Number(AccessKind kind) { return static_cast<size_t>(kind); }

bool Conflict(AccessKind a, AccessKind b) { return a != b || a == AccessKind::kWrite; }

// Grows `strip` by `next` if the two make one strip.
bool Extend(Strip& strip, const Strip& next) {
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

}  // namespace

void RaceCheck::OnPhase(int64_t blocks) {
  concurrent_ = blocks > 1;
  histories_.clear();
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
  const Buffer& buffer = *access.buffer;
  if (!concurrent_ || !buffer.is_changing()) return;
  auto found = histories_.find(&buffer);
  if (found == histories_.end()) {
    History empty{{buffer.NewSet(), buffer.NewSet(), buffer.NewSet()}};
    found = histories_.emplace(&buffer, std::move(empty)).first;
  }
  History& history = found->second;
  for (; history.settled < history.records.size(); ++history.settled) {
    const Record& record = history.records[history.settled];
    if (record.block == actor.block) break;
    history.earlier[Number(record.kind)].Add(record.strip);
  }

  bool races = false;
  access.ForEachStrip([&](const Strip& strip) {
    for (const AccessKind kind : kKinds) {
      races = races ||
              (Conflict(access.kind, kind) && history.earlier[Number(kind)].ContainsAny(strip));
    }
    Remember(history, {strip, access.op, static_cast<int32_t>(actor.block), access.kind});
  });
  if (races) Report(history, access, actor);
}

void RaceCheck::Report(const History& history, const Access& access, const Actor& actor) {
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
    const bool repeats = access.kind == AccessKind::kWrite && !met(AccessKind::kAtomic) &&
                         !(met(AccessKind::kRead) && met(AccessKind::kWrite)) &&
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
  const bool one_reads = access.kind == AccessKind::kRead || other.kind == AccessKind::kRead;
  findings_.Add(
      {.code = codes::kRace,
       .severity = severity,
       .message = StrCat(one_reads ? "one block reads and another writes " : "two blocks write ",
                         overlap.Describe(buffer), " and nothing orders them",
                         harmful ? "" : "; the store repeats the bits that are there"),
       .label = StrCat(kDoes[Number(access.kind)], ' ', access.Describe()),
       .notes = {{StrCat("block ", other.block, ' ', kDid[Number(other.kind)], ' ',
                         theirs.Describe(buffer)),
                  program_.op(other.op).location}},
       .help = one_reads ? "move one of the two accesses to another task"
                         : "give each block its own elements, or make both stores atomic",
       .location = location},
      actor);
}

}  // namespace truetile::interp
