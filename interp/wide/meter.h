// Steps through a program's f64 twin, and measures the local error of each op that rounds.
#pragma once

#include <memory>
#include <vector>

#include "interp/exec/stepper.h"
#include "interp/wide/plain.h"
#include "interp/wide/wide.h"

namespace truetile::interp::wide {

class Meter final : public Stepper {
 public:
  // The twin's values have the numbers of those of `narrow`, which has their dtypes.
  explicit Meter(const Kernel& narrow) : narrow_(narrow) {}

  const Instr* Step(const Instr& instr, Task& task) override;

  // In the order of the text.
  std::vector<Loss> Losses() const;

 private:
  enum class Treatment : uint8_t { kAsItIs, kConversion, kMeasured };

  struct Site {
    Treatment treatment = Treatment::kAsItIs;
    PlainOp plain = nullptr;  // absent for a cast from an integer
    Instr quick;              // computes by `plain`, and releases nothing
    Loss loss;
  };

  Site Plan(const Instr& instr) const;
  void Measure(Site& site, Task& task) const;

  const Kernel& narrow_;
  std::vector<std::unique_ptr<Site>> sites_;  // by origin
};

}  // namespace truetile::interp::wide
