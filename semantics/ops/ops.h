// The parts of the op table, and what their definitions share.
#pragma once

#include <string_view>
#include <vector>

#include "semantics/ir/op_def.h"
#include "semantics/ops/choices.h"

namespace truetile::ops {

std::vector<OpDef> Elementwise();
std::vector<OpDef> Conversion();
std::vector<OpDef> Shape();
std::vector<OpDef> Domains();
std::vector<OpDef> Reduction();
std::vector<OpDef> Folds();
std::vector<OpDef> Quantised();
std::vector<OpDef> Indexing();
std::vector<OpDef> Sorting();
std::vector<OpDef> Random();
std::vector<OpDef> Memory();
std::vector<OpDef> Control();

using Types = std::vector<Type>;

inline Types NoResults(const OpTypes& /*op*/) { return {}; }
inline Types SameAsFirst(const OpTypes& op) { return {op.type(0)}; }

// The reference of every op that has an `element` function.
void MapElements(const OpArgs& args);

inline constexpr OperandDef kDynamicExtents{"extents", Role::kExtents, Arity::kList};

inline AttributeDef ShapeAttribute() { return {"shape", AttributeKind::kDims}; }
inline AttributeDef DTypeAttribute(std::string_view name) { return {name, AttributeKind::kDType}; }
inline AttributeDef AxisAttribute() { return {"axis", AttributeKind::kInteger}; }
inline AttributeDef Flag(std::string_view name) {
  return {name, AttributeKind::kChoice, {"false", "true"}, int64_t{0}};
}
inline AttributeDef OverrunAttribute(Overrun fallback) {
  return {"overrun", AttributeKind::kChoice, {"error", "warn"}, static_cast<int64_t>(fallback)};
}
inline AttributeDef UpdateAttribute() {
  return {"update", AttributeKind::kChoice, {"unique", "replace", "add", "max", "min"}, int64_t{0}};
}

Rule AxisInRange();
Rule PermutesAxes();
// Each list of indices has one item for each axis of the first operand.
Rule IndicesMatchRank();
Rule AccumulatesNumbers();

inline Types Arguments(const OpTypes& op, int region) {
  return op.types(op.op.regions[region].arguments);
}
inline Types Yields(const OpTypes& op, int region) {
  return op.types(op.op.regions[region].yields);
}
// Whether the op's regions hold, at any depth, no op whose name starts in one of these ways.
bool HoldsNone(const OpTypes& op, std::initializer_list<std::string_view> prefixes);

Dims Permute(const Dims& dims, const Dims& order);

}  // namespace truetile::ops
