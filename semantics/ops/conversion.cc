// Ops that change the dtype.
#include "semantics/numbers/rounding.h"
#include "semantics/ops/ops.h"

namespace truetile::ops {
namespace {

Types WithTargetDType(const OpTypes& op) { return {op.type(0).WithDType(op.op.get<DType>("to"))}; }

Bits Cast(ElementArgs& e) {
  static const Fault kNoInteger{codes::kInvalidCast, Severity::kWarning,
                                "a NaN, or an infinity that would wrap, is cast to an integer; "
                                "the result is 0 here, and a device may differ"};
  static const Fault kNoNaN{codes::kInvalidCast, Severity::kWarning,
                            "a NaN is cast to a float that has none; the result is its largest "
                            "value here, and a device may differ"};
  const auto to = e.op.get<DType>("to");
  const auto overflow = e.op.get<Overflow>("overflow");
  const Exact value = Decode(e.type, e.in[0]);
  const bool wraps_infinity =
      value.kind == Exact::Kind::kInfinite && overflow == Overflow::kNatural;
  if (IsInteger(to) && (value.kind == Exact::Kind::kNaN || wraps_infinity)) e.fault = &kNoInteger;
  if (!Info(to).has_nan && value.kind == Exact::Kind::kNaN) e.fault = &kNoNaN;
  return Round(value, to, e.op.get<Rounding>("round"), overflow);
}

}  // namespace

std::vector<OpDef> Conversion() {
  return {
      {.name = "cast",
       .spec = "The value of a, rounded once to the target dtype. The modes are to nearest with "
               "ties to even or away from zero, down, up, toward zero, and to the odd neighbour. "
               "On natural overflow an integer wraps, and a float does as IEEE 754 says for the "
               "mode, with NaN in place of an infinity that the dtype lacks. Saturation gives the "
               "nearest finite value, for an infinity too. To an integer, a NaN or a wrapping "
               "infinity gives 0 and a finding. To bool, anything but zero is true. "
               "[semantics.md](semantics.md#the-microscaling-floats) has the rules for the floats "
               "that lack NaN or zero.",
       .operands = {{"a", Role::kData}},
       .attributes = {DTypeAttribute("to"),
                      {"round",
                       AttributeKind::kChoice,
                       {"even", "away", "down", "up", "zero", "odd"},
                       int64_t{0}},
                      {"overflow", AttributeKind::kChoice, {"natural", "saturate"}, int64_t{0}}},
       .infer = WithTargetDType,
       .reference = MapElements,
       .element = Cast,
       .definedness = Definedness::kElementwise},
      {.name = "bitcast",
       .spec = "The bits of a, read as the target dtype.",
       .operands = {{"a", Role::kData}},
       .attributes = {DTypeAttribute("to")},
       .rules = {{"both dtypes have one width, and neither is bool",
                  [](const OpTypes& op) {
                    const DType from = op.type(0).dtype;
                    const auto to = op.op.get<DType>("to");
                    return Info(from).bits == Info(to).bits && from != DType::kBool &&
                           to != DType::kBool;
                  }}},
       .infer = WithTargetDType,
       .reference = MapElements,
       .element = [](ElementArgs& e) { return e.in[0]; },
       .definedness = Definedness::kMove},
  };
}

}  // namespace truetile::ops
