#include "interp/tolerance/pooling.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "semantics/numbers/rounding.h"

namespace truetile::interp {
namespace {

// Calibrated by benchmarks/false_alarms.py.
constexpr double kMargin = 6;

struct Line {
  double deviation = 0;  // the mean
  double relative = 0;   // to the mean magnitude
};

Line Measure(const double* exact, const float* deviations, int64_t length) {
  double total = 0;
  double magnitude = 0;
  double count = 0;
#pragma omp simd reduction(+ : total, magnitude, count)
  for (int64_t i = 0; i < length; ++i) {
    const double size = std::abs(exact[i]);
    const double deviation = deviations[i];
    const double counted = size < kMask ? size : 0;
    total += deviation;
    magnitude += counted;
    count += counted + deviation > 0 ? 1.0 : 0.0;
  }
  return {count > 0 ? total / count : 0, magnitude > 0 ? total / magnitude : 0};
}

}  // namespace

int64_t LineLength(const Dims& shape) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] > 1) return shape[axis];
  }
  return 1;
}

bool Observe(std::span<const double> exact, std::span<const double> varied,
             std::span<float> deviations) {
  int others = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    const auto distance = static_cast<float>(std::abs(varied[i] - exact[i]));
    const bool is_finite = distance < std::numeric_limits<float>::infinity();
    deviations[i] = std::max(deviations[i], is_finite ? distance : 0);
    others |= int{!is_finite};
  }
  return others == 0;
}

void Radii(std::span<const double> exact, std::span<const float> deviations, int64_t length,
           DType dtype, std::span<double> radii) {
  const int64_t count = std::ssize(exact) / length;
  std::vector<Line> lines(count);
  std::vector<double> relatives;  // of the lines that moved
  std::vector<double> columns(length);
  for (int64_t row = 0; row < count; ++row) {
    const float* const seen = &deviations[row * length];
    lines[row] = Measure(&exact[row * length], seen, length);
    if (lines[row].deviation == 0) continue;
    relatives.push_back(lines[row].relative);
    const double scale = 1 / lines[row].deviation;
    for (int64_t i = 0; i < length; ++i) columns[i] += seen[i] * scale;
  }
  // An error that a whole line shares is seen only once a run, so the other lines stand witness.
  double typical = 0;
  if (!relatives.empty()) {
    const auto middle = relatives.begin() + (std::ssize(relatives) / 2);
    std::ranges::nth_element(relatives, middle);
    typical = *middle;
    for (double& column : columns)
      column = std::max(1.0, column / static_cast<double>(relatives.size()));
  }
  const double ulp = IsFloat(dtype) ? std::ldexp(1, -Info(dtype).fraction_bits) : 0;
  const double least = IsFloat(dtype) ? ToDouble(dtype, 1) : 0;
  for (int64_t row = 0; row < count; ++row) {
    const double relative = std::max(lines[row].relative, typical);
    const double deviation = lines[row].deviation;
    for (int64_t column = 0; column < length; ++column) {
      const int64_t i = (row * length) + column;
      const double size = std::abs(exact[i]);
      const double finite = size <= std::numeric_limits<double>::max() ? size : 0;
      const double pooled = std::max(deviation * columns[column], relative * finite);
      radii[i] =
          (kMargin * std::max<double>(deviations[i], pooled)) + std::max(ulp * finite, least);
    }
  }
}

}  // namespace truetile::interp
