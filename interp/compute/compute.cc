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
  const auto& names = simd::kMapOpNames.entries;
  if (const auto* const name = std::ranges::find(names, op.def->name); name != names.end())
    return {compute::Elementwise, static_cast<simd::MapOp>(name - names.begin())};
  static const std::unordered_map<std::string_view, Shortcut> kShortcuts{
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
