// Ops that combine elements, or pieces of an axis, with the author's own functions.
#include <algorithm>

#include "semantics/ops/ops.h"

namespace truetile::ops {
namespace {

constexpr OperandDef kSources{"sources", Role::kAny, Arity::kList};
constexpr OperandDef kIdentity{"identity", Role::kAny, Arity::kList};

Types Operand(const OpTypes& op, int operand) { return op.types(op.op.operands[operand]); }
Types Identity(const OpTypes& op) { return Operand(op, 1); }

Types Joined(Types first, const Types& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool Maps(const OpTypes& op, int region, const Types& from, const Types& to) {
  return Arguments(op, region) == from && Yields(op, region) == to;
}

bool SourcesHaveAxis(const OpTypes& op) {
  const int64_t axis = op.op.get("axis");
  return op.count(0) > 0 && std::ranges::all_of(Operand(op, 0), [&](const Type& source) {
           return source.kind == TypeKind::kTile && axis >= 0 && axis < source.rank() &&
                  source.shape[axis] == op.type(0).shape[axis];
         });
}

bool IsPure(const OpTypes& op) {
  bool is_pure =
      HoldsNone(op, {"alloc", "barrier", "dispatch", "host.", "launch", "parallel", "random"});
  const auto check = [&](const ValueList& values) {
    is_pure = is_pure && std::ranges::count(op.types(values), TypeKind::kView, &Type::kind) == 0;
  };
  for (const Region& region : op.op.regions) {
    Walk(region, [&](const Op& inner) {
      std::ranges::for_each(inner.operands, check);
      for (const Region& nested : inner.regions) check(nested.yields);
    });
  }
  return is_pure && std::ranges::all_of(op.op.operands, [&](const ValueList& values) {
           return std::ranges::all_of(op.types(values), &Type::is_data);
         });
}

bool IdentityIsAnElement(const OpTypes& op) {
  return std::ranges::equal(Operand(op, 0), Identity(op), [&](const Type& source, const Type& one) {
    return source.dtype == one.dtype && source.shape.Without(op.op.get("axis")) == one.shape;
  });
}

Rule Combines(int region) {
  return {"combine takes the types of the identity twice, and yields them",
          [region](const OpTypes& op) {
            return Maps(op, region, Joined(Identity(op), Identity(op)), Identity(op));
          }};
}

OpDef Structured(std::string_view name, std::string_view spec) {
  return {
      .name = name,
      .spec = spec,
      .operands = {kSources, kIdentity},
      .attributes = {AxisAttribute()},
      .rules = {{"there is a source, and all are tiles of one extent along axis", SourcesHaveAxis},
                {"the operands are scalars or tiles, and no region has a view or draws random bits",
                 IsPure}},
      .infer = Identity};
}

OpDef OverElements(std::string_view name, std::string_view spec) {
  OpDef def = Structured(name, spec);
  def.regions = 1;
  def.rules.push_back(
      {"each identity has the type of its source without axis, where a scalar may "
       "stand for rank 0",
       IdentityIsAnElement});
  def.rules.push_back(Combines(0));
  return def;
}

OpDef Fold() {
  OpDef def = OverElements(
      "fold",
      "Starts from the identity, and gives combine, its region, what it has so far and each "
      "element of the sources along axis in turn. The author vouches that combine is associative "
      "and the identity neutral; with commutative=true, that the order is free too.");
  def.attributes.push_back(Flag("commutative"));
  return def;
}

OpDef FoldScan() {
  OpDef def = OverElements("fold.scan",
                           "What fold gives for each prefix along axis. An exclusive prefix leaves "
                           "its own element out. A reverse scan takes the elements from the end.");
  def.attributes.insert(def.attributes.end(), {Flag("exclusive"), Flag("reverse")});
  def.infer = [](const OpTypes& op) { return Operand(op, 0); };
  return def;
}

Types Pieces(const OpTypes& op) {
  Types pieces = Operand(op, 0);
  for (Type& piece : pieces) piece.shape[op.op.get("axis")] = kDynamic;
  return pieces;
}

OpDef OverPieces(std::string_view name, std::string_view spec) {
  OpDef def = Structured(name, spec);
  def.regions = 2;
  def.rules.push_back(
      {"summarize takes the sources with a dynamic extent on axis, and yields the types of the "
       "identity",
       [](const OpTypes& op) { return Maps(op, 0, Pieces(op), Identity(op)); }});
  def.rules.push_back(Combines(1));
  return def;
}

bool EmitsPieces(const OpTypes& op) {
  const auto joins_along = [](const Type& emitted, int64_t axis) {
    return emitted.kind == TypeKind::kTile && axis >= 0 && axis < emitted.rank() &&
           emitted.shape[axis] == kDynamic;
  };
  return Arguments(op, 3) == Joined(Pieces(op), Operand(op, 2)) &&
         std::ranges::equal(Yields(op, 3), op.op.dims("axes"), joins_along);
}

OpDef RegionScan() {
  OpDef def = OverPieces(
      "region.scan",
      "Its regions are summarize, combine, apply and emit. It gives what emit makes of the whole "
      "sources and the initial state, and then that state with their summary applied. The author "
      "vouches for region.fold's laws, and that emitting piece by piece, with each summary applied "
      "in turn, gives the same. A few cuts are tried. Empty sources leave the state as it is.");
  def.operands.push_back({"initial", Role::kAny, Arity::kList});
  def.attributes.push_back({"axes", AttributeKind::kDims});
  def.regions = 4;
  def.rules.push_back(
      {"apply takes a summary and a state, and yields a state", [](const OpTypes& op) {
         return Maps(op, 2, Joined(Identity(op), Operand(op, 2)), Operand(op, 2));
       }});
  def.rules.push_back(
      {"emit takes pieces and a state, and yields a tile for each of axes, whose "
       "extent on that axis is dynamic",
       EmitsPieces});
  def.infer = [](const OpTypes& op) {
    Types emitted = Yields(op, 3);
    for (int i = 0; i < std::ssize(emitted); ++i) {
      emitted[i].shape[op.op.dims("axes")[i]] = op.type(0).shape[op.op.get("axis")];
    }
    return Joined(emitted, Operand(op, 2));
  };
  return def;
}

}  // namespace

std::vector<OpDef> Folds() {
  return {
      Fold(), FoldScan(),
      OverPieces("region.fold",
                 "Its regions are summarize and combine. It gives the summary of the whole "
                 "sources, or the identity if they are empty. The author vouches that "
                 "combining the summaries of any pieces along axis gives the same. A few cuts are "
                 "tried, and a difference beyond rounding is a finding."),
      RegionScan()};
}

}  // namespace truetile::ops
