#include "interp/exec/bounds.h"

#include "interp/tiles/layout.h"
#include "interp/tiles/origins.h"

namespace truetile::interp {
namespace {

std::string Verb(const Instr& instr) {
  const std::string_view name = instr.op->def->name;
  return name.starts_with("store") || name == "insert" ? "writes"
         : name == "atomic"                            ? "reaches"
                                                       : "reads";
}

void ReportBox(const Instr& instr, Task& task, const Dims& shape, const Dims& offsets,
               const Dims& extents, Severity severity) {
  std::string ranges;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto end = static_cast<int64_t>(static_cast<Bits>(offsets[axis]) + extents[axis]);
    ranges += StrCat(axis > 0 ? ", " : "", offsets[axis], ':', end);
  }
  const std::string name = task.NameOf(instr, 0);
  const bool is_error = severity == Severity::kError;
  task.Report(
      instr, {.code = codes::kOutOfBounds,
              .severity = severity,
              .message = StrCat("this ", Verb(instr), " outside ", name, ", whose shape is ", shape,
                                is_error ? "" : "; the extra elements are undefined"),
              .label = StrCat(Verb(instr), " [", ranges, ']'),
              .help = is_error ? "" : "give the read a valid shape that stays inside"});
}

}  // namespace

Dims ValidExtents(const Instr& instr, Task& task, size_t operand, const Dims& limits) {
  const Dims extents = task.Indices(instr, operand);
  for (int axis = 0; axis < extents.rank(); ++axis) {
    if (extents[axis] < 0 || extents[axis] > limits[axis]) {
      task.Fail(instr, {.code = codes::kInvalidExtent,
                        .message = StrCat("the valid shape ", extents, " does not fit ", limits)});
    }
  }
  return extents;
}

Dims ClipBox(const Instr& instr, Task& task, const Dims& shape, const Dims& offsets,
             const Dims& extents, Overrun overrun) {
  Dims inside = extents;
  if (extents.Count() == 0) return inside;
  bool overruns = false;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (offsets[axis] < 0 || offsets[axis] >= shape[axis]) {
      ReportBox(instr, task, shape, offsets, extents, Severity::kError);
    }
    if (extents[axis] > shape[axis] - offsets[axis]) {
      inside[axis] = shape[axis] - offsets[axis];
      overruns = true;
    }
  }
  if (overruns) {
    ReportBox(instr, task, shape, offsets, extents,
              overrun == Overrun::kWarn ? Severity::kWarning : Severity::kError);
  }
  return inside;
}

void FailOutside(const Instr& instr, Task& task, const Dims& shape, const Dims& at) {
  task.Fail(instr, {.code = codes::kOutOfBounds,
                    .message = StrCat("this ", Verb(instr), " outside ", task.NameOf(instr, 0),
                                      ", whose shape is ", shape),
                    .label = StrCat(Verb(instr), ' ', at)});
}

void RequireDefined(const Instr& instr, Task& task, const Tile& positions, const Dims& valid) {
  if (!positions.origins) return;
  const Origin origin = AnyOrigin(ValidPart(positions, valid).origins);
  if (origin != kDefined) task.FailUndefined(instr, "an index", origin);
}

void PadWithUndefined(const Instr& instr, Task& task, Tile& part) {
  if (part.values.shape == task.Shape(instr)) return;
  Tile padded{Zeros(part.values.dtype, task.Shape(instr)),
              UniformOrigins(instr.origin, task.Shape(instr), task.pool())};
  Embed(padded, part, Dims::Filled(task.Shape(instr).rank(), 0), task.pool());
  part = std::move(padded);
}

}  // namespace truetile::interp
