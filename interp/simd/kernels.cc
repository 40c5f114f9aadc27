#include "interp/simd/kernels.h"

#include <hwy/highway.h>

#include <algorithm>
#include <vector>

#include "interp/interpreter.h"

namespace truetile::interp {
namespace simd {
namespace {

struct Target {
  std::string name;
  Kernels kernels;
};

const std::vector<Target>& Targets() {
  static const std::vector<Target> kTargets = [] {
    std::vector<Target> targets;
    for (const int64_t id : hwy::SupportedAndGeneratedTargets()) {
      // One has no vectors. The other, in Highway 1.0, narrows an infinity to a finite number.
      if (id == HWY_SCALAR || id == HWY_EMU128) continue;
      Target& target = targets.emplace_back(Target{hwy::TargetName(id)});
      for (char& c : target.name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
      InstallPlainFunctions(target.kernels);
      InstallPlainIntegers(target.kernels);
      InstallPlainLines(target.kernels);
      for (const auto install :
           {InstallArithmetic, InstallFunctions, InstallDoubleFunctions, InstallCasts,
            InstallReductions, InstallDoubleSums, InstallFloatMatmul, InstallFixedPointMatmul,
            InstallIntegerMatmul, InstallPhilox, InstallOrdering}) {
        install(id, target.kernels);
      }
      InstallComposedLines(target.kernels);
      InstallComposedMaps(target.kernels);
      InstallLookups(target.kernels);
    }
    return targets;
  }();
  return kTargets;
}

}  // namespace

const Kernels* FindKernels(const std::string& name) {
  std::string known = "best, scalar";
  for (const Target& target : Targets()) {
    if (name == "best" || name == target.name) return &target.kernels;
    known += ", " + target.name;
  }
  if (name == "best" || name == "scalar") return nullptr;
  Fail(ErrorKind::kBadArgument, "this machine has no SIMD target '", name, "'; it has ", known);
}

}  // namespace simd

std::vector<std::string> SimdTargets() {
  std::vector<std::string> names;
  for (const simd::Target& target : simd::Targets()) names.push_back(target.name);
  return names;
}

}  // namespace truetile::interp
