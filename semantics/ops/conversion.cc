// Ops that change the dtype.
#include <cmath>

#include "semantics/numbers/arithmetic.h"
#include "semantics/numbers/rounding.h"
#include "semantics/ops/ops.h"

namespace truetile::ops {
namespace {

Types WithTargetDType(const OpTypes& op) { return {op.type(0).WithDType(op.op.get<DType>("to"))}; }

bool Fits(const Exact& value, DType to, Rounding mode) {
  const Bits natural = Round(value, to, mode);
  if (!IsInteger(to)) return value.kind == Exact::Kind::kNaN || !IsNaN(to, natural);
  if (value.kind != Exact::Kind::kFinite) return false;
  // A value that wraps may land on the limit too, but only from far away.
  const double moved = ToDouble(DType::kF64, Round(value, DType::kF64)) -
                       static_cast<double>(ToInteger(to, natural));
  return natural == Round(value, to, mode, Overflow::kSaturate) && std::abs(moved) < 2;
}

Bits Cast(ElementArgs& e) {
  static const Fault kNoInteger{codes::kInvalidCast, Severity::kWarning,
                                "a NaN, or an infinity that would wrap, is cast to an integer; "
                                "the result is 0 here, and a device may differ"};
  static const Fault kNoNaN{codes::kInvalidCast, Severity::kWarning,
                            "a NaN is cast to a float that has none; the result is its largest "
                            "value here, and a device may differ"};
  static const Fault kOutside{codes::kInvalidCast, Severity::kError,
                              "a value is cast to a dtype whose range does not hold it"};
  const auto to = e.op.get<DType>("to");
  const auto mode = e.op.get<Rounding>("round");
  const auto overflow = e.op.get<Overflow>("overflow");
  const Exact value = Decode(e.type, e.in[0]);
  const bool wraps_infinity =
      value.kind == Exact::Kind::kInfinite && overflow == Overflow::kNatural;
  if (IsInteger(to) && (value.kind == Exact::Kind::kNaN || wraps_infinity)) e.fault = &kNoInteger;
  if (!Info(to).has_nan && value.kind == Exact::Kind::kNaN) e.fault = &kNoNaN;
  if (e.op.get<bool>("checked") && !Fits(value, to, mode)) e.fault = &kOutside;
  return Round(value, to, mode, overflow);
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
               "infinity gives 0 and a finding. To bool, anything but zero is true. With "
               "checked=true, it is an error if an integer cannot hold the value, or if a number "
               "would become NaN. "
               "[semantics.md](semantics.md#the-microscaling-floats) has the rules for the floats "
               "that lack NaN or zero.",
       .operands = {{"a", Role::kData}},
       .attributes = {DTypeAttribute("to"),
                      {"round",
                       AttributeKind::kChoice,
                       {"even", "away", "down", "up", "zero", "odd"},
                       int64_t{0}},
                      {"overflow", AttributeKind::kChoice, {"natural", "saturate"}, int64_t{0}},
                      Flag("checked")},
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
