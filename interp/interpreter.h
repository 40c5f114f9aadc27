// Runs a kernel exactly, with the checks on. This is the interpreter's public interface.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "interp/program/program.h"
#include "semantics/finding.h"

namespace truetile::interp {

class Stepper;

// A dense tensor in row-major order, or a scalar as a tensor of rank 0. An argument that the
// kernel may write must not overlap another.
struct Argument {
  void* data = nullptr;
  DType dtype = DType::kF32;
  Dims shape;
};

struct Progress {
  std::string_view task;
  int64_t blocks_done;
};

// Called on the calling thread, several times a second. Returning false interrupts the run.
using Poll = std::function<bool(const Progress&)>;

// Serves host.call, on the calling thread. The arguments are copies that it may change, and last
// until it returns. Returning false interrupts the run.
using Host = std::function<bool(const std::string& name, std::span<const Argument>)>;

struct RunOptions {
  int threads = 0;  // 0 leaves the number to OpenMP
  // "best", a name from SimdTargets(), or "scalar" for the plain reference of each op.
  std::string simd = "best";
  bool check_laws = false;  // of every fold, on its own data; otherwise only a few cuts are tried
  Poll poll;
  Host host;
  Stepper* stepper = nullptr;
};

struct RunResult {
  std::vector<Finding> findings;
  // For each output that is not wholly written: a bit for each element, lowest first, set where
  // it is unwritten. For every other parameter, nothing.
  std::vector<std::vector<uint8_t>> unwritten;
};

// The outputs and the findings depend on nothing but the program and the arguments. After a
// finding of error severity, the outputs mean nothing.
RunResult Run(const Program& program, std::span<const Argument> arguments,
              const RunOptions& options = {});

// The vector targets that this machine can run, best first.
std::vector<std::string> SimdTargets();

}  // namespace truetile::interp
