// Makes the f64 twin of a program. Its values keep their numbers, and new ones follow them.
#include "interp/program/program.h"
#include "semantics/numbers/rounding.h"

namespace truetile::interp {
namespace {

class Widener {
 public:
  explicit Widener(const Kernel& narrow) : narrow_(narrow), wide_(narrow) {}

  Kernel Widen() && {
    for (Value& value : wide_.values) {
      const DType dtype = value.type.dtype;
      if (!IsFloat(dtype)) continue;
      value.type.dtype = DType::kF64;
      if (value.constant) value.constant = Round(Decode(dtype, *value.constant), DType::kF64);
    }
    Widen(wide_.body);
    return std::move(wide_);
  }

 private:
  void Widen(Region& region) {
    for (Op& op : std::exchange(region.ops, {})) {
      if (op.def->name == "bitcast" || op.def->name.starts_with("quantize")) {
        KeepNarrow(std::move(op), region);
        continue;
      }
      for (size_t i = 0; i < op.attributes.size(); ++i) {
        const AttributeDef& def = op.def->attributes[i];
        if (def.kind == AttributeKind::kDType && IsFloat(op.get<DType>(def.name))) {
          op.attributes[i] = static_cast<int64_t>(DType::kF64);
        }
      }
      for (Region& inner : op.regions) Widen(inner);
      region.ops.push_back(std::move(op));
    }
  }

  // For an op that depends on an encoding. Its first operand and its result are cast.
  void KeepNarrow(Op op, Region& region) {
    const ValueId operand = std::exchange(op.operands[0][0], NewNarrow(op.operands[0][0]));
    const ValueId result = std::exchange(op.results[0], NewNarrow(op.results[0]));
    const Op before = Cast(operand, op.operands[0][0]);
    const Op after = Cast(op.results[0], result);
    region.ops.insert(region.ops.end(), {before, std::move(op), after});
  }

  ValueId NewNarrow(ValueId like) {
    wide_.values.push_back({.type = narrow_.type(like)});
    return static_cast<ValueId>(wide_.values.size() - 1);
  }

  Op Cast(ValueId from, ValueId to) const {
    Op cast{.def = &FindOp("cast"), .operands = {{from}}, .results = {to}};
    for (const AttributeDef& def : cast.def->attributes) {
      cast.attributes.push_back(def.fallback.value_or(static_cast<int64_t>(wide_.type(to).dtype)));
    }
    return cast;
  }

  const Kernel& narrow_;
  Kernel wide_;
};

}  // namespace

const Program& Program::Widened() const {
  std::call_once(widening_,
                 [&] { widened_ = std::make_unique<Program>(Widener(kernel_).Widen()); });
  return *widened_;
}

}  // namespace truetile::interp
