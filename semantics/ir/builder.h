// Builds a kernel one op at a time, verifying each as it comes.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "semantics/ir/kernel.h"

namespace truetile {

using RegionId = int32_t;

// A choice or a dtype is given by its name.
using NamedAttributes = std::vector<std::pair<std::string, Attribute>>;

struct OpRequest {
  std::string_view name;
  std::vector<ValueList> operands;  // trailing lists and optional operands may be left out
  NamedAttributes attributes;
  std::vector<RegionId> regions;
  LocationId location = kNoLocation;
};

// A region is filled first and then handed to its op. Until then ops may still go to the regions
// around it, and a region that no op takes is dropped.
class Builder {
 public:
  static constexpr RegionId kBody = 0;

  explicit Builder(std::string name);

  const Kernel& kernel() const { return kernel_; }

  int32_t AddFile(const std::string& path);
  LocationId AddLocation(const Location& location);
  ValueId AddParameter(const std::string& name, const Type& type, Direction direction,
                       LocationId location);
  ValueId Constant(DType dtype, Bits bits);
  // The first name that a value is given stays.
  void SetName(ValueId value, const std::string& name);

  RegionId AddRegion(RegionId parent);
  ValueId AddArgument(RegionId region, const Type& type);
  void SetYields(RegionId region, ValueList yields);
  bool IsVisible(ValueId value, RegionId region) const;

  ValueList Emit(RegionId region, OpRequest request);
  // As Emit, but an elementwise op on literals that raises no fault gives a literal.
  ValueList EmitOrFold(RegionId region, OpRequest request);

  Kernel Finish() &&;

 private:
  struct OpenRegion {
    Region region;
    RegionId parent;
    int depth;
    bool taken = false;
  };

  OpenRegion& Open(RegionId region);
  ValueId AddValue(const Type& type, RegionId region);
  void RequireVisible(const ValueList& values, RegionId region) const;
  Op MakeOp(RegionId region, OpRequest request);
  ValueList Append(RegionId region, Op op, const std::vector<Type>& result_types);

  Kernel kernel_;
  std::vector<OpenRegion> regions_;
  std::vector<RegionId> home_;  // of each value
  std::map<std::pair<DType, Bits>, ValueId> constants_;
  std::map<Location, LocationId> location_ids_;
};

}  // namespace truetile
