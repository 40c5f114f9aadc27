// Binds varied runs, and the tolerances that are derived from them.
#include "interp/tolerance/derivation.h"
#include "interp/variation/variation.h"
#include "python/binding/calls.h"
#include "python/binding/functions.h"

namespace truetile::python {
namespace {

// Each function's (name, wide ULP, narrow ULP, flushes), and the ops with open ties.
interp::Profile AsProfile(Handle given) {
  interp::Profile profile;
  for (const Handle row : given[0].Items())
    profile.functions[row[0].Text()] = {row[1].Integer(), row[2].Integer(), row[3].Integer() != 0};
  for (const Handle name : given[1].Items()) profile.open_ties.insert(name.Text());
  return profile;
}

Object DescribeBounds(const interp::TensorBounds& bounds) {
  return Tuple(bounds.name, bounds.line_length, Bytes(bounds.lines), Bytes(bounds.exact),
               Bytes(bounds.low), Bytes(bounds.high), Bytes(bounds.kinds), Bytes(bounds.writers));
}

}  // namespace

Object RunVaried(Handle args) {
  const auto& program = args[0].Unwrap<interp::Program>();
  const interp::Profile profile = AsProfile(args[7]);
  interp::Variation variation(program, profile, args[8].Integer());
  interp::RunResult result;
  RunWithoutGil(args, [&](auto arguments, interp::RunOptions options) {
    options.stepper = &variation;
    result = interp::Run(program, arguments, options);
  });
  return DescribeFindings(program.kernel(), result.findings);
}

Object Derive(Handle args) {
  const auto& program = args[0].Unwrap<interp::Program>();
  const interp::Profile profile = AsProfile(args[7]);
  interp::Dumps dumps;
  for (const Handle dump : args[8].Items()) dumps[dump[0].Text()] = AsArgument(dump[1]);
  interp::Derivation result;
  RunWithoutGil(args, [&](auto arguments, const interp::RunOptions& options) {
    result = interp::Derive(program, arguments, profile, dumps, options);
  });
  return Tuple(DescribeFindings(program.kernel(), result.errors),
               List(result.tensors, DescribeBounds),
               List(result.stores, [&](const interp::StoreEvent& store) {
                 return Tuple(store.task, store.block, store.rank,
                              DescribeLocation(program.kernel(), store.op->location), store.shape);
               }));
}

Object ScratchTensors(Handle args) {
  const auto& program = args[0].Unwrap<interp::Program>();
  std::map<std::string, Type> types;
  RunWithoutGil(args, [&](auto arguments, const interp::RunOptions& options) {
    types = interp::ScratchTensors(program, arguments, options);
  });
  return List(types, [](const auto& entry) { return Tuple(entry.first, entry.second); });
}

}  // namespace truetile::python
