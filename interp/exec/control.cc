// Handlers for control flow and launches.
#include "interp/exec/handlers.h"
#include "interp/exec/task.h"

namespace truetile::interp::handlers {
namespace {

const Instr* Barrier(const Instr& instr, Task& task) {
  return task.Stop(TaskState::kAtBarrier, &instr);
}

template <Sync Which>
const Instr* MarkSync(const Instr& instr, Task& task) {
  task.port().Mark(Which);
  return instr.next();
}

template <auto Register>
const Instr* MoveRegister(const Instr& instr, Task& task) {
  (task.*Register)(instr.out) = (task.*Register)(instr.in[0]);
  return instr.next();
}

const Instr* MoveTile(const Instr& instr, Task& task) {
  const Tile& from = task.tile(instr.in[0]);
  Tile& to = task.tile(instr.out);
  to.values = from.values;
  if (from.origins || to.origins) to.origins = from.origins;
  return instr.next();
}

std::vector<int64_t> NamedTasks(const Instr& launch, Task& task) {
  std::vector<int64_t> ids;
  for (const Slot& slot : launch.operands[1]) {
    if (slot.kind == TypeKind::kScalar) {
      ids.push_back(static_cast<int64_t>(task.scalar(slot.reg).bits));
      continue;
    }
    const Plane& array = task.tile(slot.reg).values;
    ForEachIndex(array.shape,
                 [&](const Dims& at) { ids.push_back(static_cast<int64_t>(array.Get(at))); });
  }
  return ids;
}

const Instr* Submit(const Instr& instr, Task& task, interp::Launch launch) {
  for (const Capture& capture : instr.body->captures) {
    const Reg reg = capture.outer.reg;
    if (capture.outer.kind == TypeKind::kScalar) launch.scalars.push_back(task.scalar(reg));
    if (capture.outer.kind == TypeKind::kTile) launch.tiles.push_back(task.tile(reg));
    if (capture.outer.kind == TypeKind::kView) launch.views.push_back(task.view(reg));
  }
  launch.ForEachView([&](const View& view, const Capture& capture) {
    const Buffer* const buffer = view.buffer.get();
    if (capture.is_written && !instr.body->is_dispatch &&
        std::ranges::count(launch.written, buffer) == 0) {
      launch.written.push_back(buffer);
    }
  });
  const std::optional<int64_t> id = task.queue()->Submit(launch);
  if (!id) return task.Stop(TaskState::kPaused, &instr);
  if (!instr.results.empty()) task.scalar(instr.out) = {static_cast<Bits>(*id)};
  return instr.next();
}

void ResolveAttributes(Instr& instr) {
  const Op& op = *instr.op;
  const auto resolve = [&]<class T>(std::string_view name, T& field) {
    const auto& attributes = op.def->attributes;
    if (std::ranges::count(attributes, name, &AttributeDef::name) > 0) field = op.get<T>(name);
  };
  resolve("overrun", instr.overrun);
  resolve("update", instr.update);
  resolve("cached", instr.is_cached);
  resolve("is", instr.one_row.predicate);
  resolve("round", instr.one_row.rounding);
  resolve("overflow", instr.one_row.overflow);
  resolve("checked", instr.one_row.is_checked);
  if (instr.results.empty() || !instr.shape.IsStatic()) return;
  instr.dense_strides = DenseStrides(instr.shape, ByteSize(instr.results[0].dtype));
  if (op.def->element != nullptr) instr.last_dtype = instr.operands.back()[0].dtype;
  if (instr.is_map() && instr.results[0].kind == TypeKind::kScalar) {
    instr.element = instr.shortcut.compute == compute::Cast
                        ? simd::FindElementCast(instr.last_dtype, instr.results[0].dtype)
                        : simd::FindElementMap(instr.shortcut.map_op, instr.last_dtype);
  }
  instr.one_row.rows = 1;
  instr.one_row.columns = instr.shape.Count();
}

}  // namespace

void Choose(const Kernel& kernel, Instr& instr) {
  if (instr.op->def->name == "barrier") instr.run = Barrier;
  if (instr.op->def->name == "host.call") instr.run = HostCall;
  if (instr.op->def->name == "require") instr.run = Require;
  instr.shortcut = FindShortcut(*instr.op);
  instr.limits = LimitsOf({kernel, *instr.op});
  ResolveAttributes(instr);
  for (const auto family : {ForScalars, ForDomains, ForWindows, ForViews, ForPlainAccesses,
                            ForAccesses, ForScattered, ForPlainTiles, ForTiles}) {
    if (instr.run == nullptr) instr.run = family(instr);
  }
  if (instr.run == nullptr) Fail(ErrorKind::kUnsupported, "cannot run ", instr.op->def->name);
  MeasureIfDynamic(kernel, instr);
}

Handler Mark(Sync sync) {
  constexpr std::array kBySync{MarkSync<Sync::kFork>, MarkSync<Sync::kNextPoint>,
                               MarkSync<Sync::kJoin>};
  return kBySync.at(static_cast<size_t>(sync));
}

Handler Move(TypeKind kind) {
  if (kind == TypeKind::kScalar) return MoveRegister<&Task::scalar>;
  return kind == TypeKind::kTile ? MoveTile : MoveRegister<&Task::view>;
}

const Instr* Release(const Instr& instr, Task& task) { return task.Done(instr); }
const Instr* Jump(const Instr& instr, Task& /*task*/) { return &instr + instr.jump; }
const Instr* Repeat(const Instr& instr, Task& task) { return task.LoopBack(instr); }

const Instr* Finish(const Instr& instr, Task& task) {
  return task.Stop(TaskState::kFinished, &instr);
}

const Instr* Branch(const Instr& instr, Task& task) {
  const Scalar& condition = task.scalar(instr.in[0]);
  if (condition.origin != kDefined) task.FailUndefined(instr, "a condition", condition.origin);
  return condition.bits != 0 ? instr.next() : &instr + instr.jump;
}

const Instr* BeginFor(const Instr& instr, Task& task) {
  const int64_t start = task.Index(instr, instr.in[0]);
  const int64_t stop = task.Index(instr, instr.in[1]);
  const int64_t step = task.Index(instr, instr.in[2]);
  if (step == 0)
    task.Fail(instr, {.code = codes::kInvalidExtent, .message = "this loop's step is 0"});
  if (step > 0 ? start >= stop : start <= stop) return &instr + instr.jump;
  // Unsigned, so that no bounds can overflow it.
  const Bits distance = step > 0 ? Bits(stop) - Bits(start) : Bits(start) - Bits(stop);
  task.scalar(instr.results[0].reg).bits = ((distance - 1) / (step > 0 ? step : -Bits(step))) + 1;
  task.scalar(instr.out) = {static_cast<Bits>(start)};
  return instr.next();
}

const Instr* ContinueFor(const Instr& instr, Task& task) {
  if (--task.scalar(instr.in[2]).bits == 0) return instr.next();
  task.scalar(instr.in[0]).bits += task.scalar(instr.in[1]).bits;
  return task.LoopBack(instr);
}

const Instr* Launch(const Instr& instr, Task& task) {
  interp::Launch launch{
      .body = instr.body, .blocks = task.Index(instr, instr.in[0]), .rank = task.actor().rank};
  if (launch.blocks < 0) {
    task.Fail(instr, {.code = codes::kInvalidExtent,
                      .message = StrCat("this launch has ", launch.blocks, " blocks")});
  }
  const int64_t limit = instr.body->may_wait ? kMaxWaitingBlocks : kMaxBlocks;
  if (launch.blocks > limit) {
    task.Fail(instr, {.code = codes::kUnsupported,
                      .message = StrCat("this launch has ", launch.blocks,
                                        " blocks, and the limit is ", limit)});
  }
  launch.after = NamedTasks(instr, task);
  return Submit(instr, task, std::move(launch));
}

const Instr* Dispatch(const Instr& instr, Task& task) {
  const int64_t rank = task.Index(instr, instr.in[0]);
  const int64_t ranks = instr.op->get("ranks");
  if (rank < 0 || rank >= ranks) {
    task.Fail(instr, {.code = codes::kOutOfBounds,
                      .message = StrCat("there is no rank ", rank, " among ", ranks)});
  }
  return Submit(instr, task, {.body = instr.body, .rank = rank});
}

}  // namespace truetile::interp::handlers
