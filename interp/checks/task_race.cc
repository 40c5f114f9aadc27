#include "interp/checks/task_race.h"

#include <algorithm>

namespace truetile::interp {

bool TaskRaceCheck::IsOp(const Access& access, std::string_view name) const {
  return program_.op(access.op).def->name == name;
}

// A read of one element waits for the tensor's writers. Host code waits for everything.
void TaskRaceCheck::AwaitTasks(const Access& access, int64_t driver) {
  const bool is_plain_read = IsOp(access, "load.scalar") && !graph_.Dispatches(driver);
  is_plain_read ? graph_.AwaitWriters(driver, *access.buffer) : graph_.AwaitAll(driver);
}

void TaskRaceCheck::OnAccess(const Access& access, const Actor& actor) {
  const Buffer& buffer = *access.buffer;
  if (buffer.depth() > 0) return;  // one block's own
  if (access.kind == AccessKind::kAtomic && IsOp(access, "store.signal")) {
    graph_.Signal(access, actor.serial);
    return;
  }
  const bool is_driver = actor.block == kNoBlock;
  if (is_driver) AwaitTasks(access, actor.serial);

  Ledger& ledger = ledgers_[buffer];
  const TaskGraph::Node now = graph_.Now(actor.serial);
  const std::span<const TaskGraph::Node> joins = graph_.JoinsOf(actor.serial);
  const Interval hull = HullOf(access);
  for (size_t i = 0; i < ledger.by_kind.size(); ++i) {
    const auto earlier = static_cast<AccessKind>(i);
    Footprints& footprints = ledger.by_kind[i];
    if (footprints.empty()) continue;
    for (const TaskGraph::Node join : joins) footprints.GatherAtJoin(join, graph_);
    // Readers would each take the same writers from one another.
    if (Modifies(access.kind)) footprints.Gather(now, hull, graph_);
    if (Conflict(access.kind, earlier) || (earlier == AccessKind::kAtomic && access.Rounds())) {
      const std::span<Trace* const> others = footprints.UnorderedWith(now, hull, graph_);
      if (!others.empty()) Compare(access, actor, earlier, others);
    }
  }
  // Every later task of its own follows the code that launches it.
  if (is_driver && !buffer.is_shared()) return;
  ledger.by_kind[static_cast<size_t>(access.kind)].Add(access, hull, now);
  if (access.is_cached) CheckLine(access, actor, ledger);
}

void TaskRaceCheck::Compare(const Access& access, const Actor& actor, AccessKind earlier,
                            std::span<Trace* const> others) {
  const bool races = Conflict(access.kind, earlier);
  const LocationId location = program_.op(access.op).location;
  if (races ? !draws_ && findings_.Has(codes::kRace, Severity::kError, location)
            : findings_.Has(codes::kOrderDependent, Severity::kNote, location)) {
    return;
  }
  std::vector<Strip> strips;
  access.ForEachStrip([&](const Strip& strip) { strips.push_back(strip); });
  for (Trace* const other : others) {
    if (std::ranges::none_of(strips, [&](const Strip& strip) { return other->Meets(strip); }))
      continue;
    if (!races) {
      findings_.Add(OrderDependent(access, "task", location), actor);
      return;
    }
    ReportRace(access, actor, earlier, *other);
  }
}

std::string TaskRaceCheck::Describe(int64_t serial) const {
  const Routine* const body = graph_.BodyOf(serial);
  const int64_t rank = graph_.RankOf(serial);
  const std::string who = body == nullptr || body->is_dispatch ? "the orchestration"
                          : body->name.empty()                 ? "a task"
                                                               : StrCat("task \"", body->name, '"');
  return rank == kNoRank ? who : StrCat(who, " on rank ", rank);
}

std::string TaskRaceCheck::AdviseEdge(int64_t earlier, const Actor& actor) const {
  if (graph_.RankOf(earlier) != actor.rank) {
    return StrCat("have rank ", graph_.RankOf(earlier), " signal after its access, and rank ",
                  actor.rank,
                  " wait for that signal first, or the other way round; a count that an earlier "
                  "signal has reached orders nothing");
  }
  if (actor.block == kNoBlock) return "write it in a task from which edges are inferred";
  return "add an edge: take the id of the earlier task with `as tid`, and give the later one "
         "deps=[tid]";
}

void TaskRaceCheck::ReportRace(const Access& access, const Actor& actor, AccessKind earlier,
                               Trace& other) {
  const int64_t serial = graph_.SerialOf(other.node());
  const LocationId location = program_.op(access.op).location;
  if (findings_.Has(codes::kRace, Severity::kError, location)) {
    graph_.Draw(serial, actor.serial, Link::kRace);
    return;
  }
  // The shared elements: [0] where a store only repeats the bits that are there, [1] the others.
  std::array<Extent, 2> shared;
  access.ForEachOffset([&](int64_t offset, const Dims& at) {
    if (!other.Contains(offset)) return;
    const bool repeats = access.kind == AccessKind::kWrite && earlier != AccessKind::kAtomic &&
                         !access.Changes(offset, at);
    shared[repeats ? 0 : 1].Add(offset);
  });
  const bool harmful = shared[1].count > 0;
  const Severity severity = harmful ? Severity::kError : Severity::kWarning;
  graph_.Draw(serial, actor.serial, Link::kRace);
  if (findings_.Has(codes::kRace, severity, location)) return;

  const bool is_same_rank = graph_.RankOf(serial) == actor.rank;
  const std::string_view clash = !Modifies(access.kind) ? "one task writes and a later one reads "
                                 : Modifies(earlier)    ? "two tasks write "
                                                        : "one task reads and a later one writes ";
  std::vector<Note> notes{{StrCat(Describe(serial), ' ', Did(earlier), ' ', other.Describe()),
                           program_.op(other.op()).location}};
  if (const Routine* const body = graph_.BodyOf(serial); is_same_rank && body != nullptr) {
    notes.push_back({"the earlier task is launched", body->op->location});
    if (actor.block != kNoBlock) {
      notes.push_back({"the later one is launched", graph_.BodyOf(actor.serial)->op->location});
    }
    if (!Modifies(earlier))
      notes.push_back({"the runtime infers no edge from a reader to a later writer"});
  }
  findings_.Add({.code = codes::kRace,
                 .severity = severity,
                 .message = StrCat(clash, shared[harmful ? 1 : 0].Describe(*access.buffer),
                                   " and nothing orders them",
                                   harmful ? "" : "; the store repeats the bits that are there"),
                 .label = StrCat(Does(access.kind), ' ', access.Describe()),
                 .notes = std::move(notes),
                 .help = AdviseEdge(serial, actor),
                 .location = location},
                actor);
}

void TaskRaceCheck::CheckLine(const Access& store, const Actor& actor, Ledger& ledger) {
  constexpr int64_t kLineBytes = 64;
  const LineStore own{graph_.Now(actor.serial), actor.block, phase_, store.Offset(store.box.data),
                      store.op};
  const Buffer& buffer = *store.buffer;
  // Each rank's part of a shared buffer is in a memory of its own.
  const int64_t in_part = buffer.is_shared() && buffer.elements().rank() > 0
                              ? own.offset % buffer.elements().strides[0]
                              : own.offset;
  const auto entry = ledger.lines.try_emplace(own.offset - (in_part % kLineBytes), own).first;
  const LineStore last = std::exchange(entry->second, own);
  const int64_t serial = graph_.SerialOf(last.node);
  const bool is_same_task = serial == actor.serial;
  const bool is_ordered = is_same_task ? last.block == own.block || last.phase != own.phase
                                       : graph_.Precedes(last.node, own.node);
  // Two stores to one element are a race.
  if (is_ordered || last.offset == own.offset) return;
  // Each rank works on its own copy of its part of a host tensor.
  if (!buffer.is_shared() && graph_.RankOf(serial) != actor.rank) return;
  if (!is_same_task) graph_.Draw(serial, actor.serial, Link::kRace);
  const LocationId location = program_.op(store.op).location;
  if (findings_.Has(codes::kSharedCacheLine, Severity::kError, location)) return;
  const std::string_view who = is_same_task ? "block" : "task";
  findings_.Add(
      {.code = codes::kSharedCacheLine,
       .message =
           StrCat("two ", who, "s store scalars into one ", kLineBytes, "-byte line of ",
                  buffer.name(), "; a device writes back whole lines, so one erases the other"),
       .label = "writes " + store.Describe(),
       .notes = {{StrCat(is_same_task ? StrCat("block ", last.block) : Describe(serial), " wrote ",
                         buffer.DescribeElement(last.offset)),
                  program_.op(last.op).location}},
       .help = StrCat("give each ", who, " whole lines of ", kLineBytes / ByteSize(store.box.dtype),
                      " elements, or store tiles"),
       .location = location},
      actor);
}

}  // namespace truetile::interp
