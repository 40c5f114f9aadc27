#include "interp/exec/task.h"

#include "interp/checks/findings.h"
#include "interp/exec/stepper.h"
#include "interp/tiles/origins.h"
#include "semantics/numbers/rounding.h"

namespace truetile::interp {

bool Awaited::HoldsFor(Bits value) const {
  const std::partial_ordering order = Compare(buffer->elements().dtype, value, expected);
  return at_least ? std::is_gteq(order) : std::is_eq(order);
}

std::string Awaited::Describe() const {
  const DType dtype = buffer->elements().dtype;
  const auto number = [dtype](Bits bits) { return static_cast<int64_t>(ToInteger(dtype, bits)); };
  return StrCat("for ", buffer->DescribeElement(cell - buffer->elements().data), ", which is ",
                number(LoadBits(cell, dtype)), ", to be ", at_least ? "at least " : "",
                number(expected));
}

void Task::Start(const Routine& routine) {
  scalars_ = routine.scalars;
  if (tiles_.size() < routine.tiles) tiles_.resize(routine.tiles);
  if (views_.size() < routine.views) views_.resize(routine.views);
  next_ = routine.code.data();
  state_ = TaskState::kReady;
  actor_ = {};
  written_ = {};
}

void Task::Start(const Launch& launch, int64_t block) {
  const Routine& body = *launch.body;
  Start(body);
  if (worker_->stepper() != nullptr && !body.is_dispatch) {
    block = worker_->stepper()->BlockInTurn(body, block, launch.blocks);
  }
  actor_ = launch.ActorOf(block);
  written_ = launch.written;
  if (!body.is_dispatch) scalars_[body.arguments[0].reg].bits = static_cast<Bits>(block);
  auto scalar = launch.scalars.begin();
  auto tile = launch.tiles.begin();
  auto view = launch.views.begin();
  // The launch outlives its blocks, so they borrow: counting references would be shared work.
  for (const Capture& capture : body.captures) {
    if (capture.outer.kind == TypeKind::kScalar) {
      scalars_[capture.inner] = *scalar++;
    } else if (capture.outer.kind == TypeKind::kTile) {
      tiles_[capture.inner] = {Plane::Borrow(tile->values), Plane::Borrow(tile->origins)};
      ++tile;
    } else {
      const std::shared_ptr<Buffer> borrowed(std::shared_ptr<void>(), view->buffer.get());
      views_[capture.inner] = {borrowed, view->elements, view->is_parameter};
      ++view;
    }
  }
  if (Stepper* const stepper = worker_->stepper()) stepper->OnStart(*this, launch);
}

void Task::Restart(const Routine& routine, const Task& caller, bool is_trial) {
  Stop(TaskState::kReady, routine.code.data());
  actor_ = caller.actor_;
  written_ = caller.written_;
  is_trial_ = is_trial;
}

Tile Task::Get(const Slot& slot) {
  Tile tile;
  Get(slot, tile);
  return tile;
}

void Task::Get(const Slot& slot, Tile& into) {
  if (slot.kind == TypeKind::kTile) {
    into = tiles_[slot.reg];
    return;
  }
  const Scalar& scalar = scalars_[slot.reg];
  Plane& values = into.values;
  values.storage = pool().Allocate(sizeof scalar.bits);
  values.data = values.storage.data();
  values.dtype = slot.dtype;
  values.shape = values.strides = kNoAxes;
  StoreBits(values.data, slot.dtype, scalar.bits);
  into.origins.Reset();
  if (scalar.origin != kDefined) into.origins = UniformOrigins(scalar.origin, {}, pool());
}

void Task::Set(const Slot& slot, const Tile& value) {
  if (slot.kind == TypeKind::kTile) {
    tiles_[slot.reg] = value;
  } else {
    scalars_[slot.reg] = {LoadBits(value.values.data, slot.dtype),
                          OriginAt(value.origins, kNoAxes)};
  }
}

TaskState Task::Resume(Port& port, std::optional<int64_t> work) {
  port_ = &port;
  pause_at_ = work ? worker_->work() + *work : std::numeric_limits<int64_t>::max();
  worker_->Advance(kWorkOfIteration);
  if (Stepper* const stepper = worker_->stepper()) {
    for (const Instr* instr = next_; instr != nullptr;) instr = stepper->Step(*instr, *this);
  } else {
    for (const Instr* instr = next_; instr != nullptr;) instr = instr->run_chained(*instr, *this);
  }
  return state_;
}

std::string Task::NameOf(const Instr& instr, size_t operand) const {
  const Value& value = program_.kernel().values[instr.op->operands[operand][0]];
  if (!value.name.empty()) return value.name;
  if (value.type.kind != TypeKind::kView) return "the tile";
  return "a view of " + views_[instr.operands[operand][0].reg].buffer->name();
}

void Task::Report(const Instr& instr, Finding finding) {
  if (finding.severity == Severity::kError) Fail(instr, std::move(finding));
  finding.location = instr.op->location;
  if (!is_trial_) port_->Report(std::move(finding));
}

void Task::Fail(const Instr& instr, Finding finding) const {
  finding.location = instr.op->location;
  throw KernelFault(std::move(finding), actor_);
}

void Task::FailUndefined(const Instr& instr, std::string_view use, Origin origin) const {
  Fail(instr, {.code = codes::kUndefinedValue,
               .message = StrCat("an undefined value is used as ", use),
               .notes = {DescribeOrigin(program_, origin)},
               .help = "write or pad that element before it is used"});
}

}  // namespace truetile::interp
