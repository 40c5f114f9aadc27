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

// Lets `change` alter the indices of each sorted line. It is also given the line's keys, and a test
// of whether the key at a place ties with the one before it.
template <class Change>
void ChangeSortedLines(const TileCall& call, const Reals& radii, Change change) {
  const int64_t length = call.shape.back();
  const Reals unsorted(call.in(0), call.pool);
  const Reals sorted(call.out(0), call.pool);
  const Plane plane = call.out(1) = DenseCopy(call.out(1), call.pool);
  const auto cell = [&](int64_t i) { return plane.data + (i * ByteSize(plane.dtype)); };
  const int64_t used = call.shape.Count() / call.shape[0] * std::min(call.shape[0], call.rows);
  std::vector<Bits> indices(length);
  for (int64_t line = 0; line < (call.shape.rank() > 1 ? used : length); line += length) {
    const RadiusByKey radius(unsorted.all().subspan(line, length),
                             radii.all().subspan(line, length));
    const std::span<const double> keys = sorted.all().subspan(line, length);
    for (int64_t i = 0; i < length; ++i) indices[i] = LoadBits(cell(line + i), plane.dtype);
    change(std::span(indices), keys, [&](size_t i) {
      return Meet(keys[i - 1], keys[i], radius(keys[i - 1]) + radius(keys[i]));
    });
    for (int64_t i = 0; i < length; ++i) StoreBits(cell(line + i), plane.dtype, indices[i]);
  }
}

// Gives `change` each longest run of two or more indices in which `joins` holds of every place but
// the first.
template <class Joins, class Change>
void ForEachRun(std::span<Bits> indices, Joins joins, Change change) {
  for (size_t first = 0, end = 0; first < indices.size(); first = end) {
    end = first + 1;
    while (end < indices.size() && joins(end)) ++end;
    if (end > first + 1) change(indices.subspan(first, end - first));
  }
}

void SettleSort(const TileCall& call, const Reals& radii, TieRule rule) {
  ChangeSortedLines(call, radii, [&](std::span<Bits> indices, auto /*keys*/, auto ties) {
    ForEachRun(indices, ties, [&](std::span<Bits> run) {
      Candidates candidates;
      for (const Bits index : run) candidates.Add(index);
      std::ranges::fill(run, candidates.Pick(rule));
    });
  });
}

}  // namespace

void SettleTies(const TileCall& call, const Reals& radii, TieRule rule) {
  (call.op.results.size() == 1 ? SettleArgReduce : SettleSort)(call, radii, rule);
}

void ExchangeTies(const TileCall& call, const Reals& radii, bool highest_first, int64_t parity) {
  if (call.op.results.size() == 1) {
    SettleArgReduce(call, radii, highest_first ? TieRule::kHighest : TieRule::kLowest);
    return;
  }
  const auto order = [&](std::span<Bits> run) {
    std::ranges::sort(run);
    if (highest_first) std::ranges::reverse(run);
  };
  ChangeSortedLines(call, radii, [&](std::span<Bits> indices, auto keys, auto ties) {
    ForEachRun(indices, [&](size_t i) { return keys[i - 1] == keys[i]; }, order);
    for (size_t i = parity + 1; i < indices.size(); i += 2) {
      if (ties(i)) order(indices.subspan(i - 1, 2));
    }
  });
}

}  // namespace truetile::interp
