// Finds races between tasks, and scalar stores that share a cache line.
#pragma once

#include <array>
#include <memory_resource>
#include <span>
#include <unordered_map>

#include "interp/checks/findings.h"
#include "interp/checks/footprints.h"

namespace truetile::interp {

class TaskRaceCheck final : public Observer {
 public:
  TaskRaceCheck(const Program& program, Findings& findings, TaskSketch* sketch)
      : program_(program), findings_(findings), graph_(sketch), draws_(sketch != nullptr) {}

  void OnPhase(int64_t /*blocks*/) override { ++phase_; }
  void OnLaunch(const Launch& launch, const Actor& by) override { graph_.Add(launch, by.serial); }
  void OnWake(const Awaited& awaited, const Actor& actor) override {
    graph_.Wake(awaited, actor.serial);
  }
  void OnAccess(const Access& access, const Actor& actor) override;

 private:
  // The last cached store to a line.
  struct LineStore {
    TaskGraph::Node node;
    int64_t block;
    int64_t phase;
    int64_t offset;
    Origin op;
  };
  struct Ledger {
    std::array<Footprints, 4> by_kind;  // by AccessKind
    std::pmr::monotonic_buffer_resource memory;
    std::pmr::unordered_map<int64_t, LineStore> lines{&memory};  // by first byte
  };

  bool IsOp(const Access& access, std::string_view name) const;
  void AwaitTasks(const Access& access, int64_t driver);
  void Compare(const Access& access, const Actor& actor, AccessKind earlier,
               std::span<Trace* const> others);
  void ReportRace(const Access& access, const Actor& actor, AccessKind earlier, Trace& other);
  void CheckLine(const Access& store, const Actor& actor, Ledger& ledger);
  std::string Describe(int64_t serial) const;
  std::string AdviseEdge(int64_t earlier, const Actor& actor) const;

  const Program& program_;
  Findings& findings_;
  TaskGraph graph_;
  bool draws_;
  PerBuffer<Ledger> ledgers_;
  int64_t phase_ = 0;
};

}  // namespace truetile::interp
