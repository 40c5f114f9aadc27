#include "interp/folds/gaps.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "interp/tiles/origins.h"
#include "interp/tiles/sheets.h"
#include "semantics/numbers/rounding.h"

namespace truetile::interp {
namespace {

constexpr double kNotClose = std::numeric_limits<double>::infinity();
// Far above what a long sum in f64 loses, and far below what f32 can show.
constexpr double kDoubleNoise = 0x1p-36;

double Number(DType dtype, const std::byte* address) {
  if (dtype == DType::kF32) return *reinterpret_cast<const float*>(address);
  return ToDouble(dtype, LoadBits(address, dtype));
}

// The median of some finite magnitudes other than zero. Unlike the greatest, it ignores sentinels.
double TypicalMagnitude(const Plane& floats) {
  constexpr int64_t kSamples = 31;
  const int64_t count = floats.shape.Count();
  std::vector<double> sample;
  for (int64_t i = 0; i < count; i += (count / kSamples) | 1) {
    const double x = std::abs(Number(floats.dtype, floats.Address(Unflatten(i, floats.shape))));
    if (std::isfinite(x) && x > 0) sample.push_back(x);
  }
  std::ranges::sort(sample);
  return sample.empty() ? 0 : sample[sample.size() / 2];
}

double Distance(double a, double b, double relative, double floor) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  if (!std::isfinite(a) || !std::isfinite(b)) return kNotClose;
  const double distance = std::abs(a - b);
  return distance > std::max(relative * std::max(std::abs(a), std::abs(b)), floor) ? distance : 0;
}

}  // namespace

double SlackOf(const Kernel& kernel, const Op& op) {
  // Sums and functions lose far less than two fifths of their bits, and a wrong formula loses more.
  constexpr double kShareOfBits = 0.6;
  // No dtype is wider than f64 to tell its noise from a fault, so it is judged as f32.
  int precision = Info(DType::kF32).fraction_bits + 1;
  for (const Region& region : op.regions) {
    Walk(region, [&](const Op& inner) {
      for (const ValueId result : inner.results) {
        const DType dtype = kernel.type(result).dtype;
        if (IsFloat(dtype)) precision = std::min(precision, Info(dtype).fraction_bits + 1);
      }
    });
  }
  return std::ldexp(1.0, -static_cast<int>(kShareOfBits * precision));
}

std::vector<Gap> FindGaps(const Values& left, const Values& right, double slack) {
  std::vector<Gap> gaps;
  for (size_t component = 0; component < left.size(); ++component) {
    const Tile& a = left[component];
    const Tile& b = right[component];
    if (a.values.shape != b.values.shape) continue;  // an output whose other extents vary
    const DType dtype = a.values.dtype;
    const double floor = IsFloat(dtype) ? slack * TypicalMagnitude(a.values) : 0;
    int64_t element = -1;
    ForEachElement<2>({&a.values, &b.values}, [&](const std::byte* x, const std::byte* y) {
      ++element;
      if (LoadBits(x, dtype) == LoadBits(y, dtype)) return;
      const double size =
          IsFloat(dtype) ? Distance(Number(dtype, x), Number(dtype, y), slack, floor) : kNotClose;
      if (size == 0) return;
      const Dims at = Unflatten(element, a.values.shape);
      if (OriginAt(a.origins, at) == kDefined && OriginAt(b.origins, at) == kDefined) {
        gaps.push_back({component, element, size});
      }
    });
  }
  return gaps;
}

std::vector<Gap> LastingGaps(const std::vector<Gap>& narrow, std::vector<Gap> wide) {
  constexpr double kMostShrinking = 1024;
  const auto place = [](const Gap& gap) { return std::pair(gap.component, gap.element); };
  std::erase_if(wide, [&](const Gap& gap) {
    const auto same = std::ranges::lower_bound(narrow, place(gap), {}, place);
    return same == narrow.end() || place(*same) != place(gap) ||
           gap.size * kMostShrinking < same->size;
  });
  return wide;
}

void Nudge(const Values& values, int steps) {
  // Each element has a share of its own, or terms that cancel would still do so.
  std::mt19937 shares;  // NOLINT(bugprone-random-generator-seed): every run must be the same
  for (const Tile& tile : values) {
    if (steps == 0 || tile.values.dtype != DType::kF64) continue;
    ForEachElement<1>({&tile.values}, [&](std::byte* element) {
      const double share = static_cast<double>(shares()) * 0x1p-32 * kDoubleNoise;
      *reinterpret_cast<double*>(element) *= 1 - (steps * share);
    });
  }
}

bool MovesAcross(const Gap& gap, const Values& from, const Values& to) {
  const Plane& a = from[gap.component].values;
  const Plane& b = to[gap.component].values;
  if (!IsFloat(a.dtype) || a.shape != b.shape || gap.element >= a.shape.Count()) return false;
  const Dims at = Unflatten(gap.element, a.shape);
  const double moved = std::abs(Number(a.dtype, a.Address(at)) - Number(b.dtype, b.Address(at)));
  return std::isfinite(moved) && moved >= gap.size;
}

}  // namespace truetile::interp
