#include "semantics/ir/op_def.h"

#include <unordered_map>

#include "semantics/ops/ops.h"

namespace truetile {

const Attribute& Op::attribute(std::string_view name) const {
  for (size_t i = 0; i < attributes.size(); ++i) {
    if (def->attributes[i].name == name) return attributes[i];
  }
  Fail(ErrorKind::kInternal, def->name, " has no attribute ", name);
}

const Type& OpTypes::of(ValueId value) const {
  if (actual != nullptr) {
    for (const auto& [tile, type] : actual->tiles) {
      if (tile == value) return type;
    }
  }
  return kernel.type(value);
}

std::vector<Type> OpTypes::types(const ValueList& values) const {
  std::vector<Type> result;
  result.reserve(values.size());
  for (const ValueId value : values) result.push_back(of(value));
  return result;
}

Dims OpTypes::literals(int operand) const {
  Dims dims;
  for (const ValueId value : op.operands[operand]) {
    const auto literal = static_cast<int64_t>(kernel.values[value].constant.value_or(kDynamic));
    dims.push_back(literal < 0 ? kDynamic : literal);
  }
  return dims;
}

const std::vector<OpGroup>& OpTable() {
  static const std::vector<OpGroup> kTable{
      {"Elementwise", ops::Elementwise()},
      {"Conversion", ops::Conversion()},
      {"Shape", ops::Shape()},
      {"Domains", ops::Domains()},
      {"Reduction", ops::Reduction()},
      {"Folds", ops::Folds()},
      {"Quantised records", ops::Quantised()},
      {"Indexing", ops::Indexing()},
      {"Sorting", ops::Sorting()},
      {"Random bits", ops::Random()},
      {"Memory", ops::Memory()},
      {"Control", ops::Control()},
  };
  return kTable;
}

const OpDef& FindOp(std::string_view name) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, const OpDef*> by_name;
    for (const OpGroup& group : OpTable()) {
      for (const OpDef& def : group.ops) by_name.emplace(def.name, &def);
    }
    return by_name;
  }();
  const auto found = kByName.find(name);
  if (found == kByName.end()) Fail(ErrorKind::kInvalidIr, "there is no op named '", name, "'");
  return *found->second;
}

}  // namespace truetile
