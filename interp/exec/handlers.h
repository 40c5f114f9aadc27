// The functions that instructions run.
#pragma once

#include "interp/checks/observer.h"
#include "interp/program/program.h"

namespace truetile::interp::handlers {

// Sets the handler of an op without regions, and whatever that handler needs.
void Choose(const Kernel& kernel, Instr& instr);

// Each gives the handler of one family of ops, or null for any other op.
Handler ForScalars(const Instr& instr);
Handler ForDomains(const Instr& instr);
Handler ForWindows(const Instr& instr);
Handler ForViews(const Instr& instr);
Handler ForPlainAccesses(const Instr& instr);
Handler ForAccesses(const Instr& instr);
Handler ForScattered(const Instr& instr);
Handler ForPlainTiles(const Instr& instr);
Handler ForTiles(const Instr& instr);

// What the counts or the valid extents that a tile op takes must not pass.
Dims LimitsOf(const OpTypes& types);
// If the op has a tile with a dynamic extent, has its rules checked again each time that it runs.
void MeasureIfDynamic(const Kernel& kernel, Instr& instr);

Handler ForFold(const Op& op);
Handler Mark(Sync sync);
Handler Move(TypeKind kind);
const Instr* ComputeTile(const Instr& instr, Task& task);
const Instr* Store(const Instr& instr, Task& task);
const Instr* LoadScalar(const Instr& instr, Task& task);
const Instr* StoreScalar(const Instr& instr, Task& task);
const Instr* Gather(const Instr& instr, Task& task);
const Instr* Scatter(const Instr& instr, Task& task);
const Instr* RunChain(const Instr& instr, Task& task);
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
const Instr* Require(const Instr& instr, Task& task);
const Instr* Finish(const Instr& instr, Task& task);

}  // namespace truetile::interp::handlers
