// The Kernel IR: typed SSA with structured control. Only a Builder makes one, so each is verified.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "semantics/ir/location.h"
#include "semantics/ir/type.h"

namespace truetile {

struct OpDef;
struct Op;

using ValueId = int32_t;
using ValueList = std::vector<ValueId>;

struct Value {
  Type type;
  std::string name;              // the user's, or empty
  std::optional<Bits> constant;  // a literal scalar, which belongs to no region
};

// A choice among names, a flag and a dtype are each held as their number.
using Attribute = std::variant<int64_t, Dims, std::string>;

struct Region {
  ValueList arguments;
  std::vector<Op> ops;
  ValueList yields;
};

struct Op {
  const OpDef* def = nullptr;
  std::vector<ValueList> operands;    // one list for each of def->operands
  std::vector<Attribute> attributes;  // one for each of def->attributes
  std::vector<Region> regions;
  ValueList results;
  LocationId location = kNoLocation;

  const Attribute& attribute(std::string_view name) const;
  const Dims& dims(std::string_view name) const { return std::get<Dims>(attribute(name)); }
  const std::string& text(std::string_view name) const {
    return std::get<std::string>(attribute(name));
  }
  template <class T = int64_t>
  T get(std::string_view name) const {
    return static_cast<T>(std::get<int64_t>(attribute(name)));
  }
};

enum class Direction : uint8_t { kIn, kOut, kInOut };
inline constexpr std::array<std::string_view, 3> kDirectionNames{"in", "out", "inout"};
inline constexpr std::string_view kDirectionLetters = "rwm";  // as host.call spells them

constexpr Direction DirectionOf(char letter) {
  return static_cast<Direction>(kDirectionLetters.find(letter));
}

struct Parameter {
  ValueId value = 0;  // a view, or a scalar whose direction is kIn
  Direction direction = Direction::kIn;
  LocationId location = kNoLocation;
};

struct Kernel {
  std::string name;
  std::vector<Parameter> parameters;
  Region body;
  std::vector<Value> values;
  std::vector<std::string> files;
  std::vector<Location> locations;

  const Type& type(ValueId id) const { return values[id].type; }
};

// Calls `visit(op)` for each op in a region, outer ops before those they hold.
template <class Visit>
void Walk(const Region& region, Visit&& visit) {
  for (const Op& op : region.ops) {
    visit(op);
    for (const Region& inner : op.regions) Walk(inner, visit);
  }
}

}  // namespace truetile
