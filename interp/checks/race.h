// Finds races between the blocks of one launch.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "interp/checks/findings.h"

namespace truetile::interp {

class RaceCheck final : public Observer {
 public:
  RaceCheck(const Program& program, Findings& findings) : program_(program), findings_(findings) {}

  void OnPhase(int64_t blocks) override;
  void OnAccess(const Access& access, const Actor& actor) override;

 private:
  struct Record {
    Strip strip;
    Origin op;
    int32_t block;
    AccessKind kind;
  };

  // What this phase has done to one buffer. The sets say quickly whether there is a conflict, and
  // the records say with whom.
  struct History {
    std::array<ByteSet, 3> earlier;  // by AccessKind; of the blocks before the running one
    std::vector<Record> records;
    size_t settled = 0;  // how many records the sets hold
  };

  static void Remember(History& history, const Record& record);
  void Report(const History& history, const Access& access, const Actor& actor);

  const Program& program_;
  Findings& findings_;
  bool concurrent_ = false;
  std::unordered_map<const Buffer*, History> histories_;
};

}  // namespace truetile::interp
