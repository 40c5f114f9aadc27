// Finds races between the blocks of one launch, and between the points of a parallel op.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "interp/checks/findings.h"
#include "interp/checks/per_buffer.h"

namespace truetile::interp {

class RaceCheck final : public Observer {
 public:
  RaceCheck(const Program& program, Findings& findings) : program_(program), findings_(findings) {}

  void OnPhase(int64_t blocks) override;
  void OnSync(Sync sync, const Actor& actor) override;
  void OnAccess(const Access& access, const Actor& actor) override;

 private:
  struct Record {
    Strip strip;
    int64_t point;
    Origin op;
    AccessKind kind;
  };

  // What one level has done to one buffer. The sets say quickly whether there is a conflict, and
  // the records say with whom.
  struct History {
    explicit History(const Buffer& buffer)
        : earlier{buffer.NewSet(), buffer.NewSet(), buffer.NewSet(), buffer.NewSet()} {}

    // Adds the rest of the records to the sets.
    void Settle();
    bool Conflicts(AccessKind kind, const Strip& strip) const;
    void Remember(const Record& record);

    std::array<ByteSet, 4> earlier;  // by AccessKind; of the points before the running one
    std::vector<Record> records;
    size_t settled = 0;        // how many records the sets hold
    int64_t point = kNoBlock;  // that made the records after those
  };

  // Points that nothing orders. Those of the first level are the blocks of this phase.
  struct Level {
    int64_t point = kNoBlock;
    std::optional<int64_t> acquirer;  // the point that is ordered after the earlier ones
    PerBuffer<History> histories;
  };

  std::string_view PointOf(const Level& level) const {
    return &level == levels_.data() ? "block" : "point";
  }
  void Check(Level& level, const Access& access, const Actor& actor);
  void CheckOrder(const History& history, std::string_view who, const Access& sum,
                  const Actor& actor);
  void Report(const History& history, std::string_view who, const Access& access,
              const Actor& actor);

  const Program& program_;
  Findings& findings_;
  bool has_many_blocks_ = false;
  bool has_released_ = false;
  std::vector<Level> levels_{1};
};

}  // namespace truetile::interp
