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
  if (PyBool_Check(value.get())) return value.get() == Py_True ? "true" : "false";
  if (PyUnicode_Check(value.get())) return value.Text();
  if (PyTuple_Check(value.get())) return value.AsDims();
  return value.Integer();
}

// A value, or a literal index.
ValueId AsUse(Builder& builder, Handle use) {
  if (PyNumber_Check(use.get()) != 0) {
    return builder.Constant(DType::kIndex, use.AsElement(DType::kIndex));
  }
  static PyObject* const kId = Own(PyUnicode_InternFromString("id")).release();
  return Handle(Own(PyObject_GetAttr(use.get(), kId)).get()).Id();
}

// One use, a sequence of them, or None.
ValueList AsOperand(Builder& builder, Handle operand) {
  if (operand.get() == Py_None) return {};
  if (PySequence_Check(operand.get()) == 0) return {AsUse(builder, operand)};
  const Object uses = Own(PySequence_Tuple(operand.get()));
  ValueList values;
  for (const Handle use : Handle(uses.get()).Items()) values.push_back(AsUse(builder, use));
  return values;
}

}  // namespace

Object NewBuilder(Handle args) { return Wrap(std::make_unique<Builder>(args[0].Text())); }

Object AddLocation(Handle args) {
  Builder& builder = BuilderOf(args);
  const Handle span = args[1];
  return ToPython(builder.AddLocation({builder.AddFile(span[0].Text()), span[1].Id(), span[2].Id(),
                                       span[3].Id(), span[4].Id(), args[2].Id()}));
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
  Builder& builder = BuilderOf(args);
  builder.SetYields(args[1].Id(), AsOperand(builder, args[2]));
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
  for (const Handle operand : args[3].Items()) {
    request.operands.push_back(AsOperand(builder, operand));
  }
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(args[4].get(), &at, &key, &value) != 0;) {
    request.attributes.emplace_back(Handle(key).Text(), AsAttribute(Handle(value)));
  }
  return List(builder.EmitOrFold(args[1].Id(), std::move(request)),
              [&](ValueId id) { return Describe(builder, id); });
}

Object Finish(Handle args) {
  return Wrap(
      std::make_unique<interp::Program>(std::exchange(BuilderOf(args), Builder("")).Finish()));
}

}  // namespace truetile::python
