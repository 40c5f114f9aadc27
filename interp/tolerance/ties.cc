#include "interp/tolerance/ties.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "interp/tiles/layout.h"

namespace truetile::interp {
namespace {

class Candidates {
 public:
  void Add(Bits candidate) {
    lowest_ = std::min(lowest_, candidate);
    highest_ = std::max(highest_, candidate);
    ++count_;
  }
  Bits Pick(TieRule rule) const {
    const bool is_highest =
        rule == TieRule::kHighest || (rule == TieRule::kHighestOfTwo && count_ <= 2);
    return is_highest ? highest_ : lowest_;
  }

 private:
  Bits lowest_ = ~Bits{0};
  Bits highest_ = 0;
  int64_t count_ = 0;
};

bool Meet(double a, double b, double reach) { return a == b || std::abs(a - b) <= reach; }

// Sorting parts a key from its radius.
class RadiusByKey {
 public:
  RadiusByKey(std::span<const double> keys, std::span<const double> radii) {
    for (size_t i = 0; i < keys.size(); ++i) {
      if (radii[i] > 0 && !std::isnan(keys[i])) pairs_.emplace_back(keys[i], radii[i]);
    }
    std::ranges::sort(pairs_, std::greater());
  }
  double operator()(double key) const {
    const auto found =
        std::ranges::lower_bound(pairs_, key, std::greater(), &std::pair<double, double>::first);
    return found != pairs_.end() && found->first == key ? found->second : 0;
  }

 private:
  std::vector<std::pair<double, double>> pairs_;
};

void SettleArgReduce(const TileCall& call, const Reals& radii, TieRule rule) {
  const Reals keys(call.in(0), call.pool);
  const TensorRef numbering{.shape = call.in(0).shape,
                            .strides = DenseStrides(call.in(0).shape, 1)};
  const int64_t step = numbering.strides[call.op.get("axis")];
  ForEachIndex(call.shape, [&](const Dims& at) {
    if (call.indices[0] == 0 || at[0] >= call.rows) return;
    const int64_t first =
        std::inner_product(at.begin(), at.end(), numbering.strides.begin(), int64_t{0});
    const auto winner = static_cast<int64_t>(call.out().Get(at));
    const int64_t best = first + (winner * step);
    Candidates candidates;
    for (int64_t i = 0, other = first; i < call.indices[0]; ++i, other += step) {
      if (i == winner || Meet(keys[other], keys[best], radii[other] + radii[best]))
        candidates.Add(i);
    }
    call.out().Set(at, candidates.Pick(rule));
  });
}

void SettleSort(const TileCall& call, const Reals& radii, TieRule rule) {
  const int64_t length = call.shape.back();
  const Reals unsorted(call.in(0), call.pool);
  const Reals keys(call.out(0), call.pool);
  const Plane indices = call.out(1) = DenseCopy(call.out(1), call.pool);
  const auto cell = [&](int64_t i) { return indices.data + (i * ByteSize(indices.dtype)); };
  const int64_t used = call.shape.Count() / call.shape[0] * std::min(call.shape[0], call.rows);
  for (int64_t line = 0; line < (call.shape.rank() > 1 ? used : length); line += length) {
    const RadiusByKey radius(unsorted.all().subspan(line, length),
                             radii.all().subspan(line, length));
    for (int64_t first = line, end = line; first < line + length; first = end) {
      end = first + 1;
      while (end < line + length &&
             Meet(keys[end - 1], keys[end], radius(keys[end - 1]) + radius(keys[end])))
        ++end;
      if (end == first + 1) continue;
      Candidates candidates;
      for (int64_t i = first; i < end; ++i) candidates.Add(LoadBits(cell(i), indices.dtype));
      for (int64_t i = first; i < end; ++i)
        StoreBits(cell(i), indices.dtype, candidates.Pick(rule));
    }
  }
}

}  // namespace

void SettleTies(const TileCall& call, const Reals& radii, TieRule rule) {
  (call.op.results.size() == 1 ? SettleArgReduce : SettleSort)(call, radii, rule);
}

}  // namespace truetile::interp
