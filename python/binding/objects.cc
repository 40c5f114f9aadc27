#include "python/binding/objects.h"

#include <algorithm>
#include <array>
#include <bit>

#include "semantics/numbers/rounding.h"

namespace truetile::python {
namespace {

constexpr std::array<std::string_view, 4> kKindNames{"scalar", "tile", "view", "domain"};

// File names need not be UTF-8, and Python carries their other bytes this way.
constexpr const char* kErrorHandler = "surrogateescape";

}  // namespace

Object Own(PyObject* object) {
  if (object == nullptr) throw PythonError();
  return Object(object);
}

Object None() { return Own(Py_NewRef(Py_None)); }

Object ToPython(std::string_view text) {
  return Own(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), kErrorHandler));
}

Object ToPython(const Dims& dims) {
  return Own(PyList_AsTuple(List(dims, [](int64_t value) { return value; }).get()));
}

Object ToPython(const Type& type) {
  return Tuple(kKindNames[static_cast<size_t>(type.kind)], Info(type.dtype).name, type.shape);
}

Object ElementToPython(DType dtype, Bits bits) {
  if (dtype == DType::kBool) return ToPython(bits != 0);
  if (IsFloat(dtype)) return Own(PyFloat_FromDouble(ToDouble(dtype, bits)));
  if (IsSigned(dtype)) return ToPython(static_cast<int64_t>(ToInteger(dtype, bits)));
  return Own(PyLong_FromUnsignedLongLong(bits));
}

Handle Handle::operator[](Py_ssize_t i) const {
  PyObject* const item = PyTuple_GetItem(object_, i);
  if (item == nullptr) throw PythonError();
  return Handle(item);
}

std::vector<Handle> Handle::Items() const {
  const Py_ssize_t size = PyTuple_Size(object_);
  if (size < 0) throw PythonError();
  std::vector<Handle> items;
  items.reserve(size);
  for (Py_ssize_t i = 0; i < size; ++i) items.push_back((*this)[i]);
  return items;
}

int64_t Handle::Integer() const {
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object_, &overflow);
  if (PyErr_Occurred() != nullptr) throw PythonError();
  if (overflow != 0) Fail(ErrorKind::kBadArgument, "an integer does not fit in 64 bits");
  return value;
}

std::vector<int32_t> Handle::Ids() const {
  std::vector<int32_t> ids;
  for (const Handle item : Items()) ids.push_back(item.Id());
  return ids;
}

std::string Handle::Text() const {
  const Object bytes = Own(PyUnicode_AsEncodedString(object_, "utf-8", kErrorHandler));
  return {PyBytes_AsString(bytes.get()), static_cast<size_t>(PyBytes_Size(bytes.get()))};
}

Dims Handle::AsDims() const {
  Dims dims;
  for (const Handle item : Items()) dims.push_back(item.Integer());
  return dims;
}

DType Handle::AsDType() const {
  const std::optional<DType> dtype = FindDType(Text());
  if (!dtype) Fail(ErrorKind::kUnsupported, "the dtype ", Text(), " is not implemented");
  return *dtype;
}

Type Handle::AsType() const {
  const auto kind = std::ranges::find(kKindNames, (*this)[0].Text()) - kKindNames.begin();
  return {static_cast<TypeKind>(kind), (*this)[1].AsDType(), (*this)[2].AsDims()};
}

Bits Handle::AsElement(DType dtype) const {
  Exact value;
  if (PyFloat_Check(object_)) {
    value = Decode(DType::kF64, std::bit_cast<Bits>(PyFloat_AsDouble(object_)));
  } else {
    const Object magnitude = Own(PyNumber_Absolute(object_));
    value.negative = PyObject_RichCompareBool(object_, magnitude.get(), Py_NE) != 0;
    value.magnitude = PyLong_AsUnsignedLongLong(magnitude.get());
    if (PyErr_Occurred() != nullptr) {
      PyErr_Clear();
      Fail(ErrorKind::kBadArgument, "an integer does not fit in 64 bits");
    }
  }
  const std::optional<Bits> bits = RoundLiteral(value, dtype);
  if (!bits || (!IsFloat(dtype) && PyObject_RichCompareBool(
                                       object_, ElementToPython(dtype, *bits).get(), Py_EQ) != 1)) {
    Fail(ErrorKind::kBadArgument, Handle(Own(PyObject_Repr(object_)).get()).Text(),
         " is not a value of ", dtype);
  }
  return *bits;
}

}  // namespace truetile::python
