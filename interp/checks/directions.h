// Checks that parameters are used as their directions say, and what the outputs hold in the end.
#pragma once

#include <cstdint>
#include <vector>

#include "interp/checks/findings.h"

namespace truetile::interp {

class DirectionCheck final : public Observer {
 public:
  DirectionCheck(const Program& program, Findings& findings)
      : program_(program), findings_(findings) {}

  void OnAccess(const Access& access, const Actor& actor) override;

  // Judges a parameter after the run. Gives the bits of RunResult::unwritten.
  std::vector<uint8_t> CheckResult(const Buffer& buffer);

 private:
  void CheckInputWrite(const Access& write, const Actor& actor);
  void CheckOutputRead(const Access& read, const Actor& actor);
  void CheckDefined(const Buffer& buffer);

  const Program& program_;
  Findings& findings_;
};

}  // namespace truetile::interp
