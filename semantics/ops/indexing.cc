// Ops that reach into a tile at positions known only at run time.
#include <vector>

#include "semantics/numbers/arithmetic.h"
#include "semantics/numbers/rounding.h"
#include "semantics/ops/ops.h"

namespace truetile::ops {
namespace {

// Window ops share their bounds and their undefined elements with load and store, so they too
// have no reference of their own.
OpDef Extract() {
  return {
      .name = "extract",
      .spec =
          "The window of x that starts at offsets and has the given shape. It reads as load does.",
      .operands = {{"x", Role::kTile},
                   {"offsets", Role::kIndex, Arity::kList},
                   {"valid", Role::kIndex, Arity::kList},
                   kDynamicExtents},
      .attributes = {ShapeAttribute(), OverrunAttribute(Overrun::kWarn)},
      .rules = {IndicesMatchRank(),
                {"shape has the rank of x",
                 [](const OpTypes& op) { return op.shape().rank() == op.type(0).rank(); }}},
      .infer = [](const OpTypes& op) { return Types{Type::Tile(op.type(0).dtype, op.shape())}; }};
}

OpDef Insert() {
  return {.name = "insert",
          .spec = "x with the valid box of part written at offsets, as store would write it.",
          .operands = {{"x", Role::kTile},
                       {"part", Role::kTile},
                       {"offsets", Role::kIndex, Arity::kList},
                       {"valid", Role::kIndex, Arity::kList}},
          .rules = {IndicesMatchRank(),
                    {"part has the dtype and rank of x",
                     [](const OpTypes& op) {
                       return op.type(1).dtype == op.type(0).dtype &&
                              op.type(1).rank() == op.type(0).rank();
                     }}},
          .infer = SameAsFirst};
}

OpDef Element() {
  return {.name = "element",
          .spec = "One element of x, as a scalar. A position outside x is a finding.",
          .operands = {{"x", Role::kTile}, {"at", Role::kIndex, Arity::kList}},
          .rules = {IndicesMatchRank()},
          .infer = [](const OpTypes& op) { return Types{Type::Scalar(op.type(0).dtype)}; }};
}

// The element of x that positions[at] selects, or nothing after a finding.
std::optional<Dims> Selected(const OpArgs& args, const Dims& at) {
  const int64_t axis = args.op.get("axis");
  const int64_t extent = args.in(0).shape[axis];
  const TensorRef& positions = args.in(1);
  const Int128 position = ToInteger(positions.dtype, positions.Get(at));
  args.monitor.Advance(1);
  if (position >= 0 && position < extent) return at.With(axis, static_cast<int64_t>(position));
  const std::string shown = position < 0 ? StrCat(static_cast<int64_t>(position))
                                         : StrCat(static_cast<uint64_t>(position));
  args.monitor.Report(
      {codes::kOutOfBounds, Severity::kError,
       StrCat("the index at ", at, " is ", shown, ", on an axis of extent ", extent)},
      nullptr);
  return std::nullopt;
}

Rule PositionsFit() {
  return {"positions has the rank of x, and is no larger on the other axes", [](const OpTypes& op) {
            const Type& x = op.type(0);
            if (op.type(1).rank() != x.rank()) return false;
            for (int axis = 0; axis < x.rank(); ++axis) {
              if (axis == op.op.get("axis") || x.shape[axis] == kDynamic) continue;
              if (op.type(1).shape[axis] > x.shape[axis]) return false;
            }
            return true;
          }};
}

OpDef Gather() {
  return {.name = "gather",
          .spec =
              "Element i of the result is the element of x at i, with positions[i] in place of "
              "its coordinate on axis. A position outside x is a finding.",
          .operands = {{"x", Role::kTile}, {"positions", Role::kPositions}},
          .attributes = {AxisAttribute()},
          .rules = {AxisInRange(), PositionsFit()},
          .infer = [](const OpTypes& op) { return Types{op.type(1).WithDType(op.type(0).dtype)}; },
          .reference =
              [](const OpArgs& args) {
                ForEachIndex(args.out().shape, [&](const Dims& at) {
                  const std::optional<Dims> from = Selected(args, at);
                  args.out().Set(at, from ? args.in(0).Get(*from) : 0);
                });
              },
          .definedness = Definedness::kMove};
}

void ScatterReference(const OpArgs& args) {
  const TensorRef& out = args.out();
  const auto update = args.op.get<Update>("update");
  ForEachIndex(out.shape, [&](const Dims& at) { out.Set(at, args.in(0).Get(at)); });
  std::vector<bool> written(out.shape.Count());
  ForEachIndex(args.indices[0], [&](const Dims& at) {
    const std::optional<Dims> to = Selected(args, at);
    if (!to) return;
    const int64_t flat = (out.Address(*to) - out.data) / ByteSize(out.dtype);
    if (update == Update::kUnique && written[flat]) {
      args.monitor.Report({codes::kDuplicateIndex, Severity::kError,
                           StrCat("one scatter writes the element ", *to, " twice")},
                          nullptr);
    }
    written[flat] = true;
    out.Set(*to, Apply(update, out.dtype, out.Get(*to), args.in(2).Get(at)));
  });
}

OpDef Scatter() {
  return {.name = "scatter",
          .spec =
              "x with each element in the valid box of values merged, in row-major order, into "
              "the element that gather would read. With update=unique, a second write to one "
              "element is a finding.",
          .operands = {{"x", Role::kTile},
                       {"positions", Role::kPositions},
                       {"values", Role::kTile},
                       {"valid", Role::kIndex, Arity::kList}},
          .attributes = {AxisAttribute(), UpdateAttribute()},
          .rules = {AxisInRange(),
                    PositionsFit(),
                    {"values has the shape of positions and the dtype of x",
                     [](const OpTypes& op) {
                       return op.type(2) == op.type(1).WithDType(op.type(0).dtype);
                     }},
                    IndicesMatchRank(),
                    AccumulatesNumbers()},
          .infer = SameAsFirst,
          .reference = ScatterReference,
          .definedness = Definedness::kScatter};
}

}  // namespace

std::vector<OpDef> Indexing() { return {Extract(), Insert(), Element(), Gather(), Scatter()}; }

}  // namespace truetile::ops
