// One thread of control in a kernel: the top level, or a block of a launch. Its whole state is
// here, so it can stop at any instruction and go on later.
#pragma once

#include <cstdint>
#include <exception>
#include <limits>
#include <vector>

#include "interp/checks/observer.h"
#include "interp/exec/worker.h"
#include "interp/program/program.h"

namespace truetile::interp {

// Ends the run with a finding that leaves no way to go on.
struct KernelFault : std::exception {
  KernelFault(Finding fatal, const Actor& where) : finding(std::move(fatal)), actor(where) {}
  Finding finding;
  Actor actor;
};

// The values that a launch hands to its blocks, each list in the order of the captures.
struct Launch {
  const Routine* body = nullptr;
  int64_t blocks = 0;
  std::vector<Scalar> scalars;
  std::vector<Tile> tiles;
  std::vector<View> views;
};

// A task's only way to affect anything outside itself.
class Port {
 public:
  virtual ~Port() = default;

  // Comes before the memory is read. If it gives false, the task must pause and then try again.
  virtual bool Read(Access read) = 0;
  virtual void Write(Access write) = 0;
  virtual void Report(Finding finding) = 0;

  // Only the top level uses these. Submit gives the new task's id; Drain runs all that wait.
  virtual int64_t Submit(Launch launch) = 0;
  virtual void Drain() = 0;
};

enum class TaskState : uint8_t { kReady, kPaused, kAtBarrier, kFinished };

class Task {
 public:
  Task(const Program& program, Worker& worker) : program_(program), worker_(&worker) {}

  void Start(const Routine& routine);
  void Start(const Launch& launch, int64_t block);
  // Moves the task to another thread's worker. No other thread may be running.
  void Adopt(Worker& worker) { worker_ = &worker; }
  // Runs until the task pauses, reaches a barrier or finishes.
  TaskState Resume(Port& port);

  const Program& program() const { return program_; }
  const Actor& actor() const { return actor_; }
  bool is_top_level() const { return actor_.block < 0; }
  TaskState state() const { return state_; }
  const Instr& resume_point() const { return *next_; }
  Worker& worker() { return *worker_; }
  Pool& pool() { return worker_->pool(); }
  Port& port() { return *port_; }

  Scalar& scalar(Reg reg) { return scalars_[reg]; }
  Tile& tile(Reg reg) { return tiles_[reg]; }
  View& view(Reg reg) { return views_[reg]; }

  // Asks for a pause at the end of the first loop iteration after this much more work.
  void PauseAfter(int64_t work) { pause_at_ = std::min(pause_at_, worker_->work() + work); }

  // The rest is for handlers. Each of the first three gives what the handler should return.
  const Instr* Stop(TaskState state, const Instr* resume_point) {
    state_ = state;
    next_ = resume_point;
    return nullptr;
  }
  const Instr* Done(const Instr& instr) {
    for (const Slot& slot : instr.dying) Release(slot);
    return instr.next();
  }
  const Instr* LoopBack(const Instr& instr) {
    worker_->Advance(kWorkOfIteration);
    const Instr* const target = &instr + instr.jump;
    return worker_->work() < pause_at_ ? target : Stop(TaskState::kPaused, target);
  }

  int64_t Index(const Instr& instr, Reg reg) {
    const Scalar& index = scalars_[reg];
    if (index.origin != kDefined) FailUndefined(instr, "an index", index.origin);
    return static_cast<int64_t>(index.bits);
  }
  Dims Indices(const Instr& instr, size_t operand) {
    const std::vector<Slot>& slots = instr.operands[operand];
    Dims dims = Dims::Filled(static_cast<int>(slots.size()), 0);
    for (int i = 0; i < dims.rank(); ++i) dims[i] = Index(instr, slots[i].reg);
    return dims;
  }
  // The user's name for an operand, or a stand-in.
  std::string NameOf(const Instr& instr, size_t operand) const;

  // An error ends the run.
  void Report(const Instr& instr, Finding finding);
  [[noreturn]] void Fail(const Instr& instr, Finding finding) const;
  [[noreturn]] void FailUndefined(const Instr& instr, std::string_view use, Origin origin) const;

 private:
  static constexpr int64_t kWorkOfIteration = 16;

  void Release(const Slot& slot) {
    if (slot.kind == TypeKind::kTile) {
      tiles_[slot.reg].Reset();
    } else {
      views_[slot.reg].buffer.reset();
    }
  }

  const Program& program_;
  Worker* worker_;
  Port* port_ = nullptr;
  Actor actor_;
  TaskState state_ = TaskState::kFinished;
  const Instr* next_ = nullptr;
  int64_t pause_at_ = 0;
  std::vector<Scalar> scalars_;
  std::vector<Tile> tiles_;
  std::vector<View> views_;
};

}  // namespace truetile::interp
