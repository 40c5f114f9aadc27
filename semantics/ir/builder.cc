#include "semantics/ir/builder.h"

#include <algorithm>

#include "semantics/ir/op_def.h"
#include "semantics/ir/verifier.h"
#include "semantics/numbers/arithmetic.h"

namespace truetile {
namespace {

Attribute Resolve(const OpDef& op, const AttributeDef& def, const Attribute& given) {
  const auto* name = std::get_if<std::string>(&given);
  std::string expected;
  switch (def.kind) {
    case AttributeKind::kInteger:
      if (std::holds_alternative<int64_t>(given)) return given;
      expected = "an integer";
      break;
    case AttributeKind::kDims:
      if (std::holds_alternative<Dims>(given)) return given;
      expected = "a list of integers";
      break;
    case AttributeKind::kText:
      if (name != nullptr) return given;
      expected = "a string";
      break;
    case AttributeKind::kDType:
      if (const auto dtype = name != nullptr ? FindDType(*name) : std::nullopt) {
        return static_cast<int64_t>(*dtype);
      }
      expected = "a dtype";
      break;
    case AttributeKind::kChoice:
      for (size_t i = 0; i < def.choices.size(); ++i) {
        if (name != nullptr && *name == def.choices[i]) return static_cast<int64_t>(i);
        (expected += i == 0 ? "one of " : ", ") += def.choices[i];
      }
      break;
  }
  Fail(ErrorKind::kInvalidIr, op.name, ": ", def.name, " must be ", expected);
}

std::vector<Attribute> ResolveAll(const OpDef& op, const NamedAttributes& given) {
  for (const auto& [name, value] : given) {
    if (std::ranges::count(op.attributes, name, &AttributeDef::name) == 0) {
      Fail(ErrorKind::kInvalidIr, op.name, " has no attribute '", name, "'");
    }
    if (std::ranges::count(given, name, &NamedAttributes::value_type::first) > 1) {
      Fail(ErrorKind::kInvalidIr, op.name, ": ", name, " is given twice");
    }
  }
  std::vector<Attribute> attributes;
  for (const AttributeDef& def : op.attributes) {
    const auto found = std::ranges::find(given, def.name, &NamedAttributes::value_type::first);
    if (found != given.end()) {
      attributes.push_back(Resolve(op, def, found->second));
    } else if (def.fallback) {
      attributes.push_back(*def.fallback);
    } else {
      Fail(ErrorKind::kInvalidIr, op.name, " needs the attribute ", def.name);
    }
  }
  return attributes;
}

std::optional<Bits> Fold(const Kernel& kernel, const Op& op) {
  if (op.def->element == nullptr) return std::nullopt;
  ElementArgs args{op, kernel.type(op.operands.back()[0]).dtype};
  for (size_t i = 0; i < op.operands.size(); ++i) {
    const std::optional<Bits>& constant = kernel.values[op.operands[i][0]].constant;
    if (!constant) return std::nullopt;
    args.in[i] = *constant;
  }
  const DefaultFloatEnvironment environment;
  const Bits result = op.def->element(args);
  return args.fault == nullptr ? std::optional(result) : std::nullopt;
}

void RequireLaunchAround(const Op& op) {
  if (op.def->name == "launch") return;
  if (op.def->name == "barrier" || op.def->name == "wait" || op.def->name == "parallel") {
    Fail(ErrorKind::kInvalidIr, op.def->name, " lies outside any launch");
  }
  for (const Region& region : op.regions) std::ranges::for_each(region.ops, RequireLaunchAround);
}

}  // namespace

Builder::Builder(std::string name) : regions_{{.parent = kBody, .depth = 0}} {
  kernel_.name = std::move(name);
}

int32_t Builder::AddFile(const std::string& path) {
  const auto index = std::ranges::find(kernel_.files, path) - kernel_.files.begin();
  if (index == std::ssize(kernel_.files)) kernel_.files.push_back(path);
  return static_cast<int32_t>(index);
}

LocationId Builder::AddLocation(const Location& location) {
  const auto [entry, added] =
      location_ids_.emplace(location, static_cast<LocationId>(kernel_.locations.size()));
  if (added) kernel_.locations.push_back(location);
  return entry->second;
}

ValueId Builder::AddParameter(const std::string& name, const Type& type, Direction direction,
                              LocationId location) {
  if (type.kind != TypeKind::kScalar && type.kind != TypeKind::kView) {
    Fail(ErrorKind::kInvalidIr, "the parameter ", name, " must be a scalar or have a direction");
  }
  for (const Parameter& other : kernel_.parameters) {
    if (kernel_.values[other.value].name == name) {
      Fail(ErrorKind::kInvalidIr, "two parameters are named ", name);
    }
  }
  const ValueId value = AddValue(type, kBody);
  SetName(value, name);
  kernel_.parameters.push_back({value, direction, location});
  return value;
}

ValueId Builder::Constant(DType dtype, Bits bits) {
  const auto [entry, added] = constants_.emplace(std::pair(dtype, bits), 0);
  if (added) {
    entry->second = AddValue(Type::Scalar(dtype), kBody);
    kernel_.values.back().constant = bits;
  }
  return entry->second;
}

void Builder::SetName(ValueId value, const std::string& name) {
  Value& named = kernel_.values.at(value);
  if (named.name.empty() && !named.constant) named.name = name;
}

RegionId Builder::AddRegion(RegionId parent) {
  const int depth = Open(parent).depth + 1;
  if (depth > kMaxNesting) {
    Fail(ErrorKind::kUnsupported, "control flow is nested past the limit of ", kMaxNesting);
  }
  regions_.push_back({.parent = parent, .depth = depth});
  return static_cast<RegionId>(regions_.size() - 1);
}

ValueId Builder::AddArgument(RegionId region, const Type& type) {
  return Open(region).region.arguments.emplace_back(AddValue(type, region));
}

void Builder::SetYields(RegionId region, ValueList yields) {
  if (region == kBody && !yields.empty()) Fail(ErrorKind::kInvalidIr, "a kernel yields nothing");
  RequireVisible(yields, region);
  Open(region).region.yields = std::move(yields);
}

bool Builder::IsVisible(ValueId value, RegionId region) const {
  const RegionId home = home_.at(value);
  while (region != home && region != kBody) region = regions_.at(region).parent;
  return region == home;
}

ValueList Builder::Emit(RegionId region, OpRequest request) {
  Op op = MakeOp(region, std::move(request));
  const std::vector<Type> result_types = VerifyOp(kernel_, op);
  return Append(region, std::move(op), result_types);
}

ValueList Builder::EmitOrFold(RegionId region, OpRequest request) {
  Op op = MakeOp(region, std::move(request));
  const std::vector<Type> result_types = VerifyOp(kernel_, op);
  if (const auto bits = Fold(kernel_, op)) return {Constant(result_types[0].dtype, *bits)};
  return Append(region, std::move(op), result_types);
}

Kernel Builder::Finish() && {
  kernel_.body = std::move(regions_[kBody].region);
  return std::move(kernel_);
}

Builder::OpenRegion& Builder::Open(RegionId region) {
  OpenRegion& open = regions_.at(region);
  if (open.taken) Fail(ErrorKind::kInvalidIr, "this region already belongs to an op");
  return open;
}

ValueId Builder::AddValue(const Type& type, RegionId region) {
  VerifyType(type);
  kernel_.values.push_back({.type = type});
  home_.push_back(region);
  return static_cast<ValueId>(home_.size() - 1);
}

void Builder::RequireVisible(const ValueList& values, RegionId region) const {
  for (const ValueId value : values) {
    if (!IsVisible(value, region)) {
      const std::string& name = kernel_.values[value].name;
      Fail(ErrorKind::kInvalidIr, name.empty() ? "a value" : name,
           " is used outside the region that defines it");
    }
  }
}

Op Builder::MakeOp(RegionId region, OpRequest request) {
  const OpDef& def = FindOp(request.name);
  Op op{.def = &def,
        .operands = std::move(request.operands),
        .attributes = ResolveAll(def, request.attributes),
        .location = request.location};
  while (op.operands.size() < def.operands.size() &&
         def.operands[op.operands.size()].arity != Arity::kOne) {
    op.operands.emplace_back();
  }
  for (const ValueList& values : op.operands) RequireVisible(values, region);
  for (const RegionId id : request.regions) {
    OpenRegion& inner = Open(id);
    if (id == kBody || inner.parent != region) {
      Fail(ErrorKind::kInvalidIr, def.name, " is given a region that was opened elsewhere");
    }
    inner.taken = true;
    op.regions.push_back(std::move(inner.region));
  }
  return op;
}

ValueList Builder::Append(RegionId region, Op op, const std::vector<Type>& result_types) {
  if (region == kBody) RequireLaunchAround(op);
  for (const Type& type : result_types) op.results.push_back(AddValue(type, region));
  return Open(region).region.ops.emplace_back(std::move(op)).results;
}

}  // namespace truetile
