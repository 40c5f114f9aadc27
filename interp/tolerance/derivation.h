// Derives what a correct device may give for each element. docs/tolerances.md has the method.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "interp/interpreter.h"
#include "interp/variation/profile.h"

namespace truetile::interp {

enum class Bound : uint8_t {
  kInterval,
  kTie,  // one of the interval's two ends
  kFree,
  kCrowd,  // an interval, from the lowest to the highest of several tied indices
};

// Of the lines that some run writes. Every other element must stay as it was.
struct TensorBounds {
  std::string name;
  int64_t line_length = 1;
  std::vector<int64_t> lines;
  // For each element of those lines:
  std::vector<std::byte> exact;
  std::vector<std::byte> low;  // f32, or f64 where that cannot hold the dtype
  std::vector<std::byte> high;
  std::vector<Bound> kinds;
  std::vector<int32_t> writers;  // the number of the exact run's last store, or -1
};

struct StoreEvent {
  const Op* op;
  std::string_view task;
  int64_t block;
  int64_t rank;
  Dims shape;
};

struct Derivation {
  std::vector<Finding> errors;  // if the exact run or every varied one has any, there is no more
  std::vector<TensorBounds> tensors;
  std::vector<StoreEvent> stores;
};

using Dumps = std::map<std::string, Argument, std::less<>>;

// Bounds each parameter that the kernel may write, and each dumped tensor. It changes no argument.
// After the last store to an element of a dumped tensor, the runs go on with the dump's value.
Derivation Derive(const Program& program, std::span<const Argument> arguments,
                  const Profile& profile, const Dumps& dumps, const RunOptions& options);

// Runs in place, and gives the type of each scratch tensor whose name no other has.
std::map<std::string, Type> ScratchTensors(const Program& program,
                                           std::span<const Argument> arguments, RunOptions options);

}  // namespace truetile::interp
