// Takes over a run, one instruction at a time.
#pragma once

#include "interp/checks/observer.h"
#include "interp/program/program.h"

namespace truetile::interp {

// A stepped run has one thread, and no checks of races, directions or laws.
class Stepper : public Observer {
 public:
  // Stands for `instr.run(instr, task)`. An instruction that pauses its task comes again.
  virtual const Instr* Step(const Instr& instr, Task& task) = 0;

  void OnAccess(const Access& /*access*/, const Actor& /*actor*/) override {}
};

}  // namespace truetile::interp
