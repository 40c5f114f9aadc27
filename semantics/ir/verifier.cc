#include "semantics/ir/verifier.h"

#include <algorithm>

namespace truetile {
namespace {

// What an operand must be, or nothing if this type will do.
std::string_view Unmet(Role role, const Type& type) {
  const auto need = [](bool met, std::string_view what) { return met ? std::string_view() : what; };
  switch (role) {
    case Role::kScalar:
      return need(type.kind == TypeKind::kScalar, "a scalar");
    case Role::kTile:
      return need(type.kind == TypeKind::kTile, "a tile");
    case Role::kData:
      return need(type.is_data(), "a scalar or a tile");
    case Role::kPositions:
      return need(type.kind == TypeKind::kTile && IsInteger(type.dtype), "a tile of integers");
    case Role::kIndex:
    case Role::kExtents:
      return need(type == Type::Scalar(DType::kIndex), "an index");
    case Role::kView:
      return need(type.kind == TypeKind::kView, "a view");
    case Role::kDomain:
      return need(type.kind == TypeKind::kDomain, "a domain");
    case Role::kShaped:
      return need(type.kind == TypeKind::kTile || type.kind == TypeKind::kView, "a tile or a view");
    case Role::kAny:
      break;
  }
  return {};
}

void VerifyOperands(const Kernel& kernel, const Op& op) {
  const OpDef& def = *op.def;
  if (op.operands.size() != def.operands.size()) {
    Fail(ErrorKind::kInvalidIr, def.name, " takes ", def.operands.size(), " operands, not ",
         op.operands.size());
  }
  for (size_t i = 0; i < def.operands.size(); ++i) {
    const OperandDef& operand = def.operands[i];
    const size_t count = op.operands[i].size();
    if (operand.arity != Arity::kList &&
        (count > 1 || (count == 0 && operand.arity == Arity::kOne))) {
      Fail(ErrorKind::kInvalidIr, def.name, ": ", operand.name, " must be one value, not ", count);
    }
    if (operand.role != Role::kAny && count > kMaxRank) {
      Fail(ErrorKind::kUnsupported, def.name, ": ", operand.name, " has ", count,
           " items, and the limit is ", kMaxRank);
    }
    if (operand.role == Role::kExtents &&
        std::ranges::count(op.dims("shape"), kDynamic) != std::ssize(op.operands[i])) {
      Fail(ErrorKind::kInvalidIr, def.name,
           ": a shape cannot be negative, and each ? in it needs one index among the extents");
    }
    for (const ValueId value : op.operands[i]) {
      const std::string_view unmet = Unmet(operand.role, kernel.type(value));
      if (!unmet.empty()) {
        Fail(ErrorKind::kInvalidIr, def.name, ": ", operand.name, " must be ", unmet, ", not ",
             kernel.type(value));
      }
    }
  }
}

std::string DescribeOperands(const OpTypes& types) {
  const Op& op = types.op;
  std::string text;
  for (size_t i = 0; i < op.operands.size(); ++i) {
    const Role role = op.def->operands[i].role;
    if (role == Role::kIndex || role == Role::kExtents) continue;
    for (const ValueId value : op.operands[i]) {
      text += StrCat(text.empty() ? "; got " : ", ", types.of(value));
    }
  }
  return text;
}

}  // namespace

void VerifyType(const Type& type) {
  for (const int64_t extent : type.shape) {
    if (extent < 0 && extent != kDynamic) {
      Fail(ErrorKind::kInvalidIr, "a shape cannot be negative, and ", type.shape, " is");
    }
  }
  if (type.kind != TypeKind::kTile) return;
  Dims nonempty = type.shape;  // a reduction of an empty axis still visits the others
  for (int axis = 0; axis < type.rank(); ++axis)
    nonempty[axis] = std::max<int64_t>(nonempty[axis], 1);
  if (nonempty.Count() > kMaxTileElements) {
    Fail(ErrorKind::kUnsupported, "the tile ", type, " is past the limit of ", kMaxTileElements,
         " elements");
  }
}

std::vector<Type> VerifyOp(const Kernel& kernel, const Op& op) {
  const OpDef& def = *op.def;
  VerifyOperands(kernel, op);
  if (static_cast<int>(op.regions.size()) != def.regions) {
    Fail(ErrorKind::kInvalidIr, def.name, " takes ", def.regions, " regions, not ",
         op.regions.size());
  }
  return ApplyRules({kernel, op});
}

std::vector<Type> ApplyRules(const OpTypes& types) {
  const OpDef& def = *types.op.def;
  for (size_t i = 0; i < def.rules.size(); ++i) {
    if (!def.rules[i].holds(types)) {
      Fail(ErrorKind::kInvalidIr, def.name, " requires that ", def.rules[i].text, " (C", i + 1, ")",
           DescribeOperands(types));
    }
  }
  std::vector<Type> results = def.infer(types);
  for (const Type& type : results) VerifyType(type);
  return results;
}

}  // namespace truetile
