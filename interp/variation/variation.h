// Runs a kernel the way a correct device might. The same seed gives the same run.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "interp/exec/stepper.h"
#include "interp/variation/profile.h"
#include "interp/variation/sums.h"

namespace truetile::interp {

// The ways in which a device's result for one op may differ, given the same operands.
enum class Freedom : uint8_t {
  kNone,
  kFunction,
  kContract,
  kReduce,
  kScan,
  kChain,   // a product or a quantised dot, whose steps are not modelled one by one
  kAtomic,  // a float add to memory
};

Freedom FreedomOf(const Kernel& kernel, const Op& op, const Profile& profile);

// Choices that are otherwise left to the seed, for each op apart.
struct Manner {
  std::optional<SumStyle> sums;
  std::optional<bool> is_biased;
  std::optional<bool> flushes;
};

class Variation : public Stepper {
 public:
  Variation(const Program& program, const Profile& profile, uint64_t seed,
            const Manner& manner = {});

  const Instr* Step(const Instr& instr, Task& task) override;
  void Compute(const Instr& instr, Task& task, TileCall& call) override;
  int64_t BlockInTurn(const Routine& body, int64_t turn, int64_t blocks) override;
  int64_t PieceSize(const Instr& fold, int64_t length) override;

  // A float contraction before it is rounded to its dtype.
  Plane Accumulate(const Instr& contract, const TileCall& call) const;

 private:
  Freedom FreedomAt(const Instr& instr);
  Dice DiceFor(const Instr& instr) const { return {seed_, instr.origin}; }
  SumStyle ChooseStyle(Dice& dice) const;
  void ComputeFunction(const Instr& instr, TileCall& call) const;
  int64_t Shuffled(int64_t turn, int64_t count) const;
  void OrderPoints(const Instr& begin, Task& task);

  const Program& program_;
  const Profile& profile_;
  uint64_t seed_;
  Manner manner_;
  std::vector<std::optional<Freedom>> freedoms_;        // by origin
  std::unordered_map<const Instr*, bool> may_reorder_;  // by the first instruction of the code
};

// Runs an op on scalars through the stepper's Compute, as tiles of rank 0.
const Instr* StepAsTiles(Stepper& stepper, const Instr& instr, Task& task);

}  // namespace truetile::interp
