// Binds the IR builder.
#include <algorithm>

#include "interp/program/program.h"
#include "python/binding/functions.h"
#include "semantics/ir/builder.h"

namespace truetile::python {
namespace {

Builder& BuilderOf(Handle args) { return args[0].Unwrap<Builder>(); }

// (id, (kind, dtype, shape), constant)
Object Describe(const Builder& builder, ValueId id) {
  const Value& value = builder.kernel().values[id];
  return Tuple(id, value.type,
               value.constant ? ElementToPython(value.type.dtype, *value.constant) : None());
}

Attribute AsAttribute(Handle value) {
  if (PyUnicode_Check(value.get())) return value.Text();
  if (PyTuple_Check(value.get())) return value.AsDims();
  return value.Integer();
}

}  // namespace

Object NewBuilder(Handle args) { return Wrap(std::make_unique<Builder>(args[0].Text())); }

Object AddLocation(Handle args) {
  Builder& builder = BuilderOf(args);
  return ToPython(builder.AddLocation({builder.AddFile(args[1].Text()), args[2].Id(), args[3].Id(),
                                       args[4].Id(), args[5].Id(), args[6].Id()}));
}

Object AddParameter(Handle args) {
  Builder& builder = BuilderOf(args);
  const auto direction =
      std::ranges::find(kDirectionNames, args[3].Text()) - kDirectionNames.begin();
  return Describe(builder, builder.AddParameter(args[1].Text(), args[2].AsType(),
                                                static_cast<Direction>(direction), args[4].Id()));
}

Object AddConstant(Handle args) {
  Builder& builder = BuilderOf(args);
  const DType dtype = args[1].AsDType();
  return Describe(builder, builder.Constant(dtype, args[2].AsElement(dtype)));
}

Object AddRegion(Handle args) { return ToPython(BuilderOf(args).AddRegion(args[1].Id())); }

Object AddArgument(Handle args) {
  Builder& builder = BuilderOf(args);
  return Describe(builder, builder.AddArgument(args[1].Id(), args[2].AsType()));
}

Object SetYields(Handle args) {
  BuilderOf(args).SetYields(args[1].Id(), args[2].Ids());
  return None();
}

Object SetName(Handle args) {
  BuilderOf(args).SetName(args[1].Id(), args[2].Text());
  return None();
}

Object IsVisible(Handle args) {
  return ToPython(BuilderOf(args).IsVisible(args[1].Id(), args[2].Id()));
}

Object Emit(Handle args) {
  Builder& builder = BuilderOf(args);
  const std::string name = args[2].Text();
  OpRequest request{.name = name, .regions = args[5].Ids(), .location = args[6].Id()};
  for (const Handle values : args[3].Items()) request.operands.push_back(values.Ids());
  for (const Handle pair : args[4].Items()) {
    request.attributes.emplace_back(pair[0].Text(), AsAttribute(pair[1]));
  }
  return List(builder.EmitOrFold(args[1].Id(), std::move(request)),
              [&](ValueId id) { return Describe(builder, id); });
}

Object Finish(Handle args) {
  return Wrap(
      std::make_unique<interp::Program>(std::exchange(BuilderOf(args), Builder("")).Finish()));
}

}  // namespace truetile::python
