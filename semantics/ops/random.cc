// Counter-based random bits.
#include <Random123/philox.h>

#include "semantics/numbers/rounding.h"
#include "semantics/ops/ops.h"

namespace truetile::ops {
namespace {

void RandomReference(const OpArgs& args) {
  const auto word = [&](size_t i) { return static_cast<uint32_t>(args.in(i).Get({})); };
  const philox4x32_key_t key{{word(0), word(1)}};
  Uint128 first_block = 0;
  for (size_t i = 5; i >= 2; --i) first_block = first_block << 32 | word(i);
  const auto rounds = args.op.get<unsigned>("rounds");
  uint64_t element = 0;
  ForEachIndex(args.out().shape, [&](const Dims& at) {
    const Uint128 block = first_block + (element / 4);
    philox4x32_ctr_t counter{};
    for (size_t i = 0; i < 4; ++i) counter.v[i] = static_cast<uint32_t>(block >> (32 * i));
    args.out().Set(at, philox4x32_R(rounds, counter, key).v[element++ % 4]);
    args.monitor.Advance(1);
  });
}

Bits RandomElement(ElementArgs& e) {
  const auto low = [](Bits bits) { return static_cast<uint32_t>(bits); };
  const Bits block = e.in[1] / 4;
  const philox4x32_ctr_t counter{{low(block), low(block >> 32), 0, 0}};
  return philox4x32_R(10, counter, {{low(e.in[0]), low(e.in[0] >> 32)}}).v[e.in[1] % 4];
}

bool AreWords(const OpTypes& op, int operand, size_t count) {
  return op.types(op.op.operands[operand]) == Types(count, Type::Scalar(DType::kU32));
}

}  // namespace

std::vector<OpDef> Random() {
  return {
      {.name = "random",
       .spec = "The Philox4x32 stream, as u32. Element i in row-major order is word i mod 4 of "
               "the block at counter + i div 4. The counter is a 128-bit number that wraps, "
               "lowest word first.",
       .operands = {{"key", Role::kScalar, Arity::kList},
                    {"counter", Role::kScalar, Arity::kList},
                    kDynamicExtents},
       .attributes = {ShapeAttribute(), {"rounds", AttributeKind::kInteger, {}, int64_t{10}}},
       .rules = {{"key has two u32 words and counter has four",
                  [](const OpTypes& op) { return AreWords(op, 0, 2) && AreWords(op, 1, 4); }},
                 {"rounds is 7 or 10",
                  [](const OpTypes& op) {
                    return op.op.get("rounds") == 7 || op.op.get("rounds") == 10;
                  }}},
       .infer = [](const OpTypes& op) { return Types{Type::Tile(DType::kU32, op.shape())}; },
       .reference = RandomReference,
       .definedness = Definedness::kElementwise},
      {.name = "random.bits",
       .spec = "Element number counter of the 10-round stream that starts at block 0, with the low "
               "and high halves of seed as its key.",
       .operands = {{"seed", Role::kData}, {"counter", Role::kData}},
       .rules = {{"seed and counter are u64, and have one type",
                  [](const OpTypes& op) {
                    return op.type(0).dtype == DType::kU64 && op.type(0) == op.type(1);
                  }}},
       .infer = [](const OpTypes& op) { return Types{op.type(0).WithDType(DType::kU32)}; },
       .reference = MapElements,
       .element = RandomElement,
       .definedness = Definedness::kElementwise}};
}

}  // namespace truetile::ops
