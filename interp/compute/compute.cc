#include "interp/compute/compute.h"

#include <algorithm>
#include <unordered_map>

namespace truetile::interp {
namespace {

void ComputeByReference(const TileCall& call) {
  std::array<const TensorRef*, kMaxRank> inputs{};
  std::copy_n(call.inputs.begin(), call.input_count, inputs.begin());
  std::array<TensorRef, 2> outputs;
  const size_t output_count = call.op.results.size();
  for (size_t i = 0; i < output_count; ++i) outputs[i] = call.NewOutput(i);
  call.op.def->reference({.op = call.op,
                          .inputs = {inputs.data(), call.input_count},
                          .indices = {&call.indices, 1},
                          .outputs = {outputs.data(), output_count},
                          .monitor = call.monitor});
}

}  // namespace

Shortcut FindShortcut(const Op& op) {
  using simd::MapOp;
  const auto map = [](MapOp map_op) { return Shortcut{compute::Elementwise, map_op}; };
  static const std::unordered_map<std::string_view, Shortcut> kShortcuts{
      {"add", map(MapOp::kAdd)},
      {"sub", map(MapOp::kSub)},
      {"mul", map(MapOp::kMul)},
      {"div", map(MapOp::kDiv)},
      {"max", map(MapOp::kMax)},
      {"min", map(MapOp::kMin)},
      {"and", map(MapOp::kAnd)},
      {"or", map(MapOp::kOr)},
      {"xor", map(MapOp::kXor)},
      {"shl", map(MapOp::kShl)},
      {"shr", map(MapOp::kShr)},
      {"neg", map(MapOp::kNeg)},
      {"abs", map(MapOp::kAbs)},
      {"not", map(MapOp::kNot)},
      {"sqrt", map(MapOp::kSqrt)},
      {"rsqrt", map(MapOp::kRsqrt)},
      {"exp", map(MapOp::kExp)},
      {"log", map(MapOp::kLog)},
      {"compare", map(MapOp::kCompare)},
      {"select", map(MapOp::kSelect)},
      {"max.num", map(MapOp::kMaxNum)},
      {"min.num", map(MapOp::kMinNum)},
      {"div.floor", map(MapOp::kDivFloor)},
      {"div.trunc", map(MapOp::kDivTrunc)},
      {"rem.floor", map(MapOp::kRemFloor)},
      {"rem.trunc", map(MapOp::kRemTrunc)},
      {"floor", map(MapOp::kFloor)},
      {"pow", map(MapOp::kPow)},
      {"exp2", map(MapOp::kExp2)},
      {"log1p", map(MapOp::kLog1p)},
      {"sin", map(MapOp::kSin)},
      {"cos", map(MapOp::kCos)},
      {"asin", map(MapOp::kAsin)},
      {"tanh", map(MapOp::kTanh)},
      {"sigmoid", map(MapOp::kSigmoid)},
      {"erf", map(MapOp::kErf)},
      {"erfc", map(MapOp::kErfc)},
      {"lgamma", map(MapOp::kLgamma)},
      {"i0", map(MapOp::kI0)},
      {"tan", map(MapOp::kTan)},
      {"acos", map(MapOp::kAcos)},
      {"atan", map(MapOp::kAtan)},
      {"sinh", map(MapOp::kSinh)},
      {"cosh", map(MapOp::kCosh)},
      {"asinh", map(MapOp::kAsinh)},
      {"acosh", map(MapOp::kAcosh)},
      {"atanh", map(MapOp::kAtanh)},
      {"expm1", map(MapOp::kExpm1)},
      {"log2", map(MapOp::kLog2)},
      {"log10", map(MapOp::kLog10)},
      {"atan2", map(MapOp::kAtan2)},
      {"hypot", map(MapOp::kHypot)},
      {"fma", map(MapOp::kFma)},
      {"histogram", {compute::Histogram}},
      {"random.bits", {compute::RandomBits}},
      {"arg_reduce", {compute::ArgReduce}},
      {"cast", {compute::Cast}},
      {"bitcast", {compute::Bitcast}},
      {"iota", {compute::Iota}},
      {"broadcast", {compute::Broadcast}},
      {"reshape", {compute::Reshape}},
      {"transpose", {compute::Transpose}},
      {"concat", {compute::Concat}},
      {"gather", {compute::Gather}},
      {"scatter", {compute::Scatter}},
      {"random", {compute::Random}},
      {"reduce", {compute::Reduce}},
      {"scan", {compute::Scan}},
      {"contract", {compute::Contract}},
      {"sort", {compute::Sort}},
      {"merge", {compute::Merge}},
  };
  const auto found = kShortcuts.find(op.def->name);
  return found == kShortcuts.end() ? Shortcut() : found->second;
}

void Compute(const Shortcut& shortcut, TileCall& call) {
  call.map_op = shortcut.map_op;
  const int64_t count = call.shape.Count();
  if (call.kernels != nullptr && shortcut.compute != nullptr && count > 0 &&
      shortcut.compute(call)) {
    call.monitor.Advance(count);
  } else {
    ComputeByReference(call);
  }
}

}  // namespace truetile::interp
