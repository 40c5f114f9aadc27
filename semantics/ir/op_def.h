// The record that defines an op. The verifier, the text form, the interpreter and the manual all
// read it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "semantics/finding.h"
#include "semantics/ir/kernel.h"
#include "semantics/tensor_ref.h"

namespace truetile {

enum class Role : uint8_t {
  kScalar,
  kTile,
  kData,       // a scalar or a tile
  kPositions,  // a tile of integers that select elements; each must be defined
  kIndex,      // a scalar of dtype index; it must be defined
  kExtents,    // the indices that stand for each dynamic extent of the attribute `shape`
  kView,
  kDomain,
  kShaped,  // a tile or a view
  kAny,
};

enum class Arity : uint8_t { kOne, kOptional, kList };

struct OperandDef {
  std::string_view name;
  Role role;
  Arity arity = Arity::kOne;
};

enum class AttributeKind : uint8_t { kInteger, kDims, kDType, kChoice, kText };

struct AttributeDef {
  std::string_view name;
  AttributeKind kind;
  std::vector<std::string_view> choices;  // in the order of the enum that they name
  std::optional<Attribute> fallback;      // without one, the attribute is required
};

// What a run knows of an op whose tiles have dynamic extents.
struct ActualTypes {
  std::vector<std::pair<ValueId, Type>> tiles;
  Dims shape;  // the attribute of that name, if there is one
};

// An op whose operands have the right roles and arities, as its rules see it.
struct OpTypes {
  const Kernel& kernel;
  const Op& op;
  const ActualTypes* actual = nullptr;

  const Type& of(ValueId value) const;
  const Dims& shape() const { return actual != nullptr ? actual->shape : op.dims("shape"); }
  int count(int operand) const { return static_cast<int>(op.operands[operand].size()); }
  const Type& type(int operand, int item = 0) const { return of(op.operands[operand][item]); }
  std::vector<Type> types(const ValueList& values) const;
  // The values of a list of indices where they are literal, and kDynamic elsewhere.
  Dims literals(int operand) const;
};

// Rules are checked in order, so each may rely on those before it. Rule i is labelled C(i+1).
struct Rule {
  std::string_view text;
  std::function<bool(const OpTypes&)> holds;
};

// Something wrong with the values that an op was given.
struct Fault {
  std::string_view code;
  Severity severity;
  std::string message;
};

// Whoever runs a reference.
class Monitor {
 public:
  virtual ~Monitor() = default;
  // `at` is the result element concerned, if there is one. May throw to end the run.
  virtual void Report(const Fault& fault, const Dims* at) = 0;
  // Told of the work done, in elements. May throw to end the run.
  virtual void Advance(int64_t work) = 0;
};

class SilentMonitor final : public Monitor {
 public:
  void Report(const Fault& /*fault*/, const Dims* /*at*/) override {}
  void Advance(int64_t /*work*/) override {}
};

struct OpArgs {
  const Op& op;
  std::span<const TensorRef* const> inputs;  // every operand but the indices, in order
  std::span<const Dims> indices;             // one for each operand whose role is kIndex
  std::span<const TensorRef> outputs;
  Monitor& monitor;

  const TensorRef& in(size_t i) const { return *inputs[i]; }
  const TensorRef& out(size_t i = 0) const { return outputs[i]; }
};

struct ElementArgs {
  const Op& op;
  DType type;  // of the last operand
  std::array<Bits, 3> in{};
  const Fault* fault = nullptr;  // set by the op
};

// Which elements of a result are undefined, given those of the operands.
enum class Definedness : uint8_t {
  kOwn,          // the op's description says
  kElementwise,  // those with an undefined operand
  kSelect,       // those with an undefined condition or choice
  kMove,         // those copied from an undefined element
  kReduce,       // those with an undefined element on their line
  kScan,         // those with an undefined element in their prefix
  kContract,     // those with an undefined element in their row, column or accumulator
  kRun,          // every element of a run that holds an undefined one
  kScatter,      // as kMove when replacing, and as kElementwise when accumulating
  kAll,          // every element, if an operand holds an undefined one
};

struct OpDef {
  std::string_view name;
  std::string_view spec;
  std::vector<OperandDef> operands;
  std::vector<AttributeDef> attributes;
  int regions = 0;
  std::vector<Rule> rules;
  std::function<std::vector<Type>(const OpTypes&)> infer;
  // The plain scalar meaning. Ops on memory and control have none: they compute nothing.
  void (*reference)(const OpArgs&) = nullptr;
  // Of an elementwise op: the meaning for one element.
  Bits (*element)(ElementArgs&) = nullptr;
  Definedness definedness = Definedness::kOwn;
};

struct OpGroup {
  std::string_view title;
  std::vector<OpDef> ops;
};

const std::vector<OpGroup>& OpTable();
const OpDef& FindOp(std::string_view name);

}  // namespace truetile
