// The functions that instructions run.
#pragma once

#include "interp/program/program.h"

namespace truetile::interp::handlers {

// Sets the handler of an op without regions, and whatever that handler needs.
void Choose(const Kernel& kernel, Instr& instr);

// Each gives the handler of one family of ops, or null for any other op.
Handler ForScalars(const Instr& instr);
Handler ForWindows(const Instr& instr);
Handler ForViews(const Instr& instr);
Handler ForAccesses(const Instr& instr);
Handler ForTiles(const Kernel& kernel, Instr& instr);

Handler Move(TypeKind kind);
const Instr* Release(const Instr& instr, Task& task);
const Instr* Jump(const Instr& instr, Task& task);
const Instr* Repeat(const Instr& instr, Task& task);
const Instr* Branch(const Instr& instr, Task& task);
// BeginFor puts the index in `out` and the number of trips in results[0]. ContinueFor takes the
// index, the step and the trips left.
const Instr* BeginFor(const Instr& instr, Task& task);
const Instr* ContinueFor(const Instr& instr, Task& task);
const Instr* Launch(const Instr& instr, Task& task);
const Instr* Dispatch(const Instr& instr, Task& task);
const Instr* HostCall(const Instr& instr, Task& task);
const Instr* Finish(const Instr& instr, Task& task);

}  // namespace truetile::interp::handlers
