// One thread of control: the top level, a dispatch, a block of a launch, or a region of a fold.
// Its whole state is here, so it can stop at any instruction and go on later.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <limits>
#include <optional>
#include <shared_mutex>
#include <span>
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

// A launch or a dispatch, with the values that it hands over in the order of the captures.
struct Launch {
  const Routine* body = nullptr;
  int64_t blocks = 0;
  int64_t rank = kNoRank;
  int64_t id = 0;              // among those of the code that launches it
  int64_t serial = 0;          // among all of the run
  std::vector<int64_t> after;  // the ids that it names
  std::vector<Scalar> scalars;
  std::vector<Tile> tiles;
  std::vector<View> views;
  std::vector<const Buffer*> written;  // each that its blocks may write, once

  Actor ActorOf(int64_t block) const { return {body->name, block, rank, serial}; }

  // A loop of such launches mostly stands for the blocks of one, which keep to their own elements.
  bool IsBlockLike(const Launch& other) const {
    return body == other.body && blocks == 1 && other.blocks == 1;
  }

  // Calls `visit(view, capture)`.
  template <class Visit>
  void ForEachView(Visit&& visit) const {
    auto view = views.begin();
    for (const Capture& capture : body->captures) {
      if (capture.outer.kind == TypeKind::kView) visit(*view++, capture);
    }
  }
};

struct ReadTerms {
  // While a task holds it, no other thread writes the memory that it reads.
  std::shared_lock<std::shared_mutex> lock;
  // Only for a box: its elements, all defined, if the task has stored them and the memory lacks
  // them still.
  const Plane* pending = nullptr;
};
using ReadPermit = std::optional<ReadTerms>;

// A task's only way to affect anything outside itself.
class Port {
 public:
  virtual ~Port() = default;

  // Comes before the memory is read. If it gives none, the task must pause and then try again.
  virtual ReadPermit Read(const Access& read) = 0;
  // It may move from the access.
  virtual void Write(Access& write) = 0;
  virtual void Mark(Sync sync) = 0;
  virtual void Report(Finding finding) = 0;
};

// Where code outside any launch hands its launches. It pauses to let those that wait run.
class Queue {
 public:
  virtual ~Queue() = default;

  // Takes the launch and gives its id; or gives nothing, and the task must pause and try again.
  virtual std::optional<int64_t> Submit(Launch& launch) = 0;
  virtual bool HasWaitingTasks() const = 0;
  virtual bool HasBusyRanks() const = 0;
  // Its tasks cannot go on, so it wants the next launch, and a pause would not help them.
  virtual bool IsLookingAhead() const = 0;

  bool IsBusy() const { return HasWaitingTasks() || HasBusyRanks(); }
};

// The signal that a block waits for.
struct Awaited {
  const Buffer* buffer = nullptr;
  const std::byte* cell = nullptr;
  Bits expected = 0;
  bool at_least = false;

  bool HoldsFor(Bits value) const;
  bool Holds() const { return HoldsFor(LoadBits(cell, buffer->elements().dtype)); }
  std::string Describe() const;
};

enum class TaskState : uint8_t { kReady, kPaused, kAtBarrier, kWaiting, kFinished };

class Task {
 public:
  // A block has no queue.
  Task(const Program& program, Worker& worker, Queue* queue = nullptr)
      : program_(program), worker_(&worker), queue_(queue) {}

  void Start(const Routine& routine);
  void Start(const Launch& launch, int64_t block);
  // Starts again with the registers as they are, as a part of the caller.
  void Restart(const Routine& routine, const Task& caller, bool is_trial);
  // Runs until the task pauses, waits or finishes. With `work`, it pauses as after PauseAfter.
  TaskState Resume(Port& port, std::optional<int64_t> work = std::nullopt);
  bool CanRun() const {
    return state_ == TaskState::kReady || (state_ == TaskState::kWaiting && awaited_.Holds());
  }
  // Moves on from the barrier or the wait that it stopped at.
  void Wake() { Stop(TaskState::kReady, Done(*next_)); }

  const Program& program() const { return program_; }
  const Actor& actor() const { return actor_; }
  TaskState state() const { return state_; }
  const Instr& stopped_at() const { return *next_; }
  const Awaited& awaited() const { return awaited_; }
  // It runs only to test a law, so it gives no warning and tests no law itself.
  bool is_trial() const { return is_trial_; }
  // Whether the task, or another block of its launch, may write it.
  bool Changes(const Buffer& buffer) const {
    return buffer.depth() > 0 || std::ranges::find(written_, &buffer) != written_.end();
  }
  Queue* queue() const { return queue_; }
  Worker& worker() { return *worker_; }
  Pool& pool() { return worker_->pool(); }
  Port& port() { return *port_; }

  Scalar& scalar(Reg reg) { return scalars_[reg]; }
  Tile& tile(Reg reg) { return tiles_[reg]; }
  View& view(Reg reg) { return views_[reg]; }

  // Asks for a pause at the end of the first loop iteration after this much more work.
  void PauseAfter(int64_t work) { pause_at_ = std::min(pause_at_, worker_->work() + work); }

  // The rest is for handlers. Each of the first five gives what the handler should return.
  const Instr* Stop(TaskState state, const Instr* resume_point) {
    state_ = state;
    next_ = resume_point;
    return nullptr;
  }
  const Instr* Await(const Instr& instr, const Awaited& awaited) {
    awaited_ = awaited;
    return Stop(TaskState::kWaiting, &instr);
  }
  const Instr* Done(const Instr& instr) {
    for (const Slot& slot : instr.dying) Release(slot);
    return instr.next();
  }
  const Instr* Give(const Instr& instr, std::byte* data, Storage storage, const Dims& strides) {
    SetResult(instr, data, std::move(storage), strides);
    return Done(instr);
  }
  const Instr* LoopBack(const Instr& instr) {
    const Instr* const target = &instr + instr.jump;
    const int64_t work = worker_->Advance(kWorkOfIteration);
    return work < pause_at_ ? target : Stop(TaskState::kPaused, target);
  }

  // To defined elements of its static shape.
  Tile& SetResult(const Instr& instr, std::byte* data, Storage storage, const Dims& strides) {
    Tile& result = tiles_[instr.out];
    result.origins.Reset();
    result.values.data = data;
    result.values.dtype = instr.results[0].dtype;
    result.values.shape = instr.shape;
    result.values.strides = strides;
    result.values.storage = std::move(storage);
    return result;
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
  // A scalar comes and goes as a tile of rank 0.
  Tile Get(const Slot& slot);
  // The same without a temporary, whose copies would cost more than a small op.
  void Get(const Slot& slot, Tile& into);
  void Set(const Slot& slot, const Tile& value);

  const Dims& Shape(const Instr& instr) const {
    return instr.run_measured != nullptr ? measured_shape_ : instr.shape;
  }
  const Dims& Limits(const Instr& instr) const {
    return instr.run_measured != nullptr ? measured_limits_ : instr.limits;
  }
  void SetMeasured(const Dims& shape, const Dims& limits) {
    measured_shape_ = shape;
    measured_limits_ = limits;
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
  Queue* queue_;
  Port* port_ = nullptr;
  Awaited awaited_;
  Actor actor_;
  std::span<const Buffer* const> written_;
  TaskState state_ = TaskState::kFinished;
  const Instr* next_ = nullptr;
  int64_t pause_at_ = 0;
  bool is_trial_ = false;
  Dims measured_shape_;
  Dims measured_limits_;
  std::vector<Scalar> scalars_;
  std::vector<Tile> tiles_;
  std::vector<View> views_;
};

}  // namespace truetile::interp
