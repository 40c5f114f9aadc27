#include <algorithm>

#include "semantics/numbers/arithmetic.h"
#include "semantics/ops/ops.h"

namespace truetile::ops {

void MapElements(const OpArgs& args) {
  ForEachIndex(args.out().shape, [&](const Dims& at) {
    ElementArgs element{args.op, args.inputs.back()->dtype};
    for (size_t i = 0; i < args.inputs.size(); ++i) element.in[i] = args.in(i).Get(at);
    args.out().Set(at, args.op.def->element(element));
    if (element.fault != nullptr) args.monitor.Report(*element.fault, &at);
    args.monitor.Advance(1);
  });
}

Rule AxisInRange() {
  return {"axis is an axis of the first operand", [](const OpTypes& op) {
            const int64_t axis = op.op.get("axis");
            return axis >= 0 && axis < op.type(0).rank();
          }};
}

Rule PermutesAxes() {
  return {"order names each axis once", [](const OpTypes& op) {
            const Dims& order = op.op.dims("order");
            for (int axis = 0; axis < order.rank(); ++axis) {
              if (std::ranges::count(order, axis) != 1) return false;
            }
            return order.rank() == op.type(0).rank();
          }};
}

Rule IndicesMatchRank() {
  return {"each list of indices has one for each axis", [](const OpTypes& op) {
            for (int i = 0; i < std::ssize(op.op.operands); ++i) {
              const bool is_index = op.op.def->operands[i].role == Role::kIndex;
              if (is_index && op.count(i) != op.type(0).rank()) return false;
            }
            return true;
          }};
}

Rule AccumulatesNumbers() {
  return {"only numbers are accumulated", [](const OpTypes& op) {
            return !Accumulates(op.op.get<Update>("update")) || op.type(0).dtype != DType::kBool;
          }};
}

bool HoldsNone(const OpTypes& op, std::initializer_list<std::string_view> prefixes) {
  bool none = true;
  for (const Region& region : op.op.regions) {
    Walk(region, [&](const Op& inner) {
      for (const std::string_view prefix : prefixes) {
        none = none && !inner.def->name.starts_with(prefix);
      }
    });
  }
  return none;
}

Dims Permute(const Dims& dims, const Dims& order) {
  Dims permuted;
  for (const int64_t axis : order) permuted.push_back(dims[axis]);
  return permuted;
}

}  // namespace truetile::ops
