// Ranges of indices, whose types say which domain they were cut from.
#include "semantics/ops/ops.h"

namespace truetile::ops {

std::vector<OpDef> Domains() {
  constexpr OperandDef kRegion{"region", Role::kDomain};
  constexpr OperandDef kStart{"start", Role::kIndex};
  constexpr OperandDef kStop{"stop", Role::kIndex};
  const AttributeDef source{"source", AttributeKind::kInteger};
  return {
      {.name = "domain",
       .spec = "The indices from start up to stop, or none if stop is less. source numbers it.",
       .operands = {kStart, kStop},
       .attributes = {source},
       .rules = {{"source is from 0 to 2^32 - 1",
                  [](const OpTypes& op) { return op.op.get<uint64_t>("source") <= UINT32_MAX; }}},
       .infer = [](const OpTypes& op) { return Types{Type::Domain(op.op.get("source"))}; }},
      {.name = "subregion",
       .spec = "The indices of region from start up to stop, which count as its own do. It keeps "
               "the source. Bounds that are reversed, or outside region, are a finding.",
       .operands = {kRegion, kStart, kStop},
       .infer = SameAsFirst},
      {.name = "indices",
       .spec = "The indices of region in order, as coordinates of its source.",
       .operands = {kRegion},
       .attributes = {source},
       .rules = {{"region was cut from source",
                  [](const OpTypes& op) {
                    return op.type(0) == Type::Domain(op.op.get("source"));
                  }}},
       .infer = [](const OpTypes& /*op*/) { return Types{Type::Tile(DType::kIndex, {kDynamic})}; }},
  };
}

}  // namespace truetile::ops
