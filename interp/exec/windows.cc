// Handlers for the ops that read or write a part of a tile.
#include "interp/exec/bounds.h"
#include "interp/exec/handlers.h"
#include "interp/tiles/layout.h"
#include "interp/tiles/origins.h"

namespace truetile::interp::handlers {
namespace {

const Instr* Undef(const Instr& instr, Task& task) {
  const Slot& result = instr.results[0];
  if (result.kind == TypeKind::kScalar) {
    task.scalar(instr.out) = {0, instr.origin};
  } else {
    task.tile(instr.out) = {Zeros(result.dtype, task.Shape(instr)),
                            UniformOrigins(instr.origin, task.Shape(instr), task.pool())};
  }
  return task.Done(instr);
}

const Instr* Extract(const Instr& instr, Task& task) {
  const Tile& x = task.tile(instr.in[0]);
  const Dims offsets = task.Indices(instr, 1);
  const Dims valid = ValidExtents(instr, task, 2, task.Shape(instr));
  const Dims inside = ClipBox(instr, task, x.values.shape, offsets, valid, instr.overrun);
  Tile& result = task.tile(instr.out);
  if (x.origins) {
    result = SubTile(x, offsets, inside);
  } else {
    result.values.Point(x.values.Box(offsets, inside), x.values.storage);
    result.origins.Reset();
  }
  PadWithUndefined(instr, task, result);
  return task.Done(instr);
}

const Instr* Insert(const Instr& instr, Task& task) {
  const Tile& part = task.tile(instr.in[1]);
  const Dims offsets = task.Indices(instr, 2);
  const Dims valid = ValidExtents(instr, task, 3, part.values.shape);
  ClipBox(instr, task, task.Shape(instr), offsets, valid, Overrun::kError);
  if (instr.is_lost_update) {
    task.Report(instr,
                {.code = codes::kLostUpdate,
                 .severity = Severity::kWarning,
                 .message = "this changes a copy that was loaded from memory, and nothing "
                            "reads that copy; the memory keeps its value",
                 .help = "store into the tensor itself, or take the slice outside the task"});
  }
  Tile& result = task.tile(instr.out);
  if (instr.consumes_first) {
    result = std::move(task.tile(instr.in[0]));
  } else {
    result = task.tile(instr.in[0]);
  }
  Embed(result, ValidPart(part, valid), offsets, task.pool());
  task.worker().Advance(instr.consumes_first ? valid.Count() : task.Shape(instr).Count());
  return task.Done(instr);
}

const Instr* Element(const Instr& instr, Task& task) {
  const Tile& x = task.tile(instr.in[0]);
  const Dims at = task.Indices(instr, 1);
  CheckPosition(instr, task, x.values.shape, at);
  task.scalar(instr.out) = {x.values.Get(at), OriginAt(x.origins, at)};
  return task.Done(instr);
}

}  // namespace

Handler ForWindows(const Instr& instr) {
  const std::string_view name = instr.op->def->name;
  if (name == "undef") return Undef;
  if (name == "extract") return Extract;
  if (name == "insert") return Insert;
  if (name == "element") return Element;
  return nullptr;
}

}  // namespace truetile::interp::handlers
