// A kernel resolved once into flat instructions over registers.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "interp/chains/chain.h"
#include "interp/compute/compute.h"
#include "interp/simd/elements.h"
#include "interp/tiles/tile.h"
#include "semantics/ir/op_def.h"
#include "semantics/numbers/arithmetic.h"
#include "semantics/ops/choices.h"

namespace truetile::interp {

class Task;
struct Instr;
struct Routine;

// Each kind of value has its own registers, but a domain is held as a tile of its two bounds.
struct Slot {
  TypeKind kind;
  DType dtype;
  Reg reg;
};

// Gives the next instruction, or null to stop the task.
using Handler = const Instr* (*)(const Instr&, Task&);

struct Instr {
  Handler run = nullptr;
  // What a run without a stepper calls: `run`, or the handler of the chain that starts here.
  Handler run_chained = run;
  const Chain* chain = nullptr;
  // The first register of the first three operands and of the result, close at hand.
  std::array<Reg, 3> in{};
  Reg out = 0;
  int32_t jump = 0;  // relative
  Origin origin = 0;
  const Op* op = nullptr;
  std::vector<std::vector<Slot>> operands;
  std::vector<Slot> results;
  std::vector<Slot> dying;  // tiles and views that nothing needs after this
  bool consumes_first = false;
  bool is_lost_update = false;
  std::array<bool, 2> is_finite{};  // of a mul: the factor is finite even where it is undefined

  Dims shape;   // of the results
  Dims limits;  // of the counts or valid extents that a tile op takes
  Shortcut shortcut;
  // What its handler would otherwise work out each time.
  Overrun overrun = Overrun::kError;
  Update update = Update::kReplace;
  bool is_cached = false;
  Dims dense_strides;     // of the first result
  simd::MapArgs one_row;  // all the elements of an elementwise op, with its attributes
  DType last_dtype{};     // of its operands
  simd::ElementKernel element = nullptr;  // of an op on scalars
  Reg spare_tiles = 0;  // the first of the registers in which a tile op holds its scalar operands
  const Routine* body = nullptr;  // of a launch or a dispatch
  size_t first_callee = 0;        // of a fold: the number of its first region
  int depth = 0;                  // how many launches and parallel ops are around it
  // With dynamic extents, `run` works out the shape and the limits, and then calls this.
  Handler run_measured = nullptr;

  const Instr* next() const { return this + 1; }
  bool is_map() const {
    return shortcut.compute == compute::Elementwise || shortcut.compute == compute::Cast;
  }
  // Of a map. It is empty unless one call of a kernel computes the op.
  const simd::MapKernel& OneRowKernel(const simd::Kernels& kernels) const {
    return shortcut.compute == compute::Cast ? kernels.cast[last_dtype][results[0].dtype]
                                             : kernels.map[shortcut.map_op][last_dtype];
  }
};

// What a device's runtime is told of a task's view, from which it infers the task's edges.
enum class Claim : uint8_t {
  kNone,
  kReads,    // it follows the earlier writers
  kWrites,   // later tasks follow it
  kUpdates,  // both
};

// A value that a routine takes from the code around it.
struct Capture {
  Slot outer;
  Reg inner;
  bool is_written;
  bool is_read = true;
  Claim claim = Claim::kNone;
};

// The code of the kernel's top level, of one dispatch or launch, or of one region of a fold.
struct Routine {
  std::string name;
  std::vector<Instr> code;
  std::list<Chain> chains;
  std::vector<Scalar> scalars;  // at the start, with the literals in place
  Reg tiles = 0;
  Reg views = 0;
  std::vector<Capture> captures;  // of the top level: the parameters
  std::vector<Slot> arguments;    // of a launch: the block's index
  std::vector<Slot> yields;
  std::unordered_map<ValueId, Slot> slots;  // of each value that it defines or uses
  const Op* op = nullptr;                   // the launch or the dispatch
  Edges edges = Edges::kAll;
  bool is_dispatch = false;
  bool may_wait = false;  // at a barrier, for a signal, or for the calling thread
  bool may_signal = false;
  bool is_serial = false;  // its blocks cannot run ahead of their turns
};

class Program {
 public:
  explicit Program(Kernel kernel);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() = default;

  const Kernel& kernel() const { return kernel_; }
  const Routine& entry() const { return *routines_.front(); }
  const Op& op(Origin origin) const { return *ops_[origin - 1]; }
  const Routine& callee(size_t number) const { return *callees_[number]; }
  // The same program with every float as f64, in which a law's two sides round much less.
  const Program& Widened() const;
  bool MayWrite(size_t parameter) const { return entry().captures[parameter].is_written; }
  // Whether a device may run two of its tasks side by side, or write back a whole cache line.
  bool needs_task_checks() const { return needs_task_checks_; }
  // Whether a load that may read this parameter stands after an op in the kernel's text.
  bool IsLoadedAfter(const Parameter& parameter, Origin origin) const {
    const auto last = last_load_.find(parameter.value);
    return last != last_load_.end() && last->second > origin;
  }

 private:
  friend class Compiler;

  Kernel kernel_;
  std::vector<std::unique_ptr<Routine>> routines_;
  std::vector<const Op*> ops_;  // in the order of the text
  std::unordered_map<ValueId, Origin> last_load_;
  std::vector<const Routine*> callees_;
  bool needs_task_checks_ = false;
  mutable std::once_flag widening_;
  mutable std::unique_ptr<Program> widened_;
};

}  // namespace truetile::interp
