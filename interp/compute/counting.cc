// Ops that count: histograms, and random bits from counters.
#include <vector>

#include "interp/compute/compute.h"
#include "interp/tiles/integers.h"
#include "interp/tiles/layout.h"
#include "interp/tiles/sheets.h"

namespace truetile::interp::compute {
namespace {

constexpr int64_t kStride = 256;

// Whether each of the next counters is one more than the one before it. This loop vectorises.
bool Continue(const uint64_t* counters) {
  if (counters[0] != counters[-1] + 1) return false;
  uint64_t breaks = 0;
  for (int64_t i = 0; i < kStride; ++i) breaks |= counters[i] - counters[i - 1] - 1;
  return breaks == 0;
}

// Elements [first, first + count) of the stream of random.bits.
void FillFromStream(uint64_t seed, uint64_t first, int64_t count, uint32_t* out,
                    const TileCall& call) {
  const auto low = [](uint64_t word) { return static_cast<uint32_t>(word); };
  const auto fill = [&](uint64_t block, uint32_t* to, int64_t words) {
    call.kernels->philox(
        {{low(seed), low(seed >> 32)}, {low(block), low(block >> 32), 0, 0}, 10, to, words});
  };
  std::array<uint32_t, 4> block;
  const int64_t head = std::min<int64_t>(-first % 4, count);
  if (head > 0) {
    fill(first / 4, block.data(), 4);
    std::copy_n(block.begin() + (first % 4), head, out);
  }
  fill((first + head) / 4, out + head, count - head);
}

}  // namespace

bool Histogram(const TileCall& call) {
  static uint8_t always = 1;  // never written
  const Plane& values = call.in(0);
  TensorRef mask = TensorRef::Dense(&always, DType::kBool, {});
  BroadcastInPlace(mask, values.shape);
  if (call.input_count == 2) mask = call.in(1);
  // The last counts the values that have no bin. No tile has as many elements as would wrap.
  std::vector<uint32_t> counts(call.shape[0] + 1);
  WithIntegerReader(values.dtype, [&](auto read) {
    ForEachElement<2>({&values, &mask}, [read, bins = counts.size() - 1, first = counts.data()](
                                            const std::byte* value, const std::byte* counted) {
      first[std::min<uint64_t>(read(value), bins)] += uint32_t{*counted != std::byte{0}};
    });
  });
  call.monitor.Advance(values.shape.Count());
  const Plane& out = call.NewOutput();
  for (int64_t bin = 0; bin < call.shape[0]; ++bin)
    out.Set({bin}, counts[bin] & AllOnes(out.dtype));
  return counts.back() == 0;
}

bool Random(const TileCall& call) {
  const auto word = [&](size_t i) { return static_cast<uint32_t>(call.in(i).Get({})); };
  call.kernels->philox({.key = {word(0), word(1)},
                        .counter = {word(2), word(3), word(4), word(5)},
                        .rounds = call.op.get("rounds"),
                        .out = reinterpret_cast<uint32_t*>(call.NewOutput().data),
                        .count = call.shape.Count()});
  return true;
}

// Counters mostly come in consecutive runs, each of which is one stretch of the stream.
bool RandomBits(const TileCall& call) {
  const Plane& seeds = call.in(0);
  for (int axis = 0; axis < seeds.rank(); ++axis) {
    if (seeds.strides[axis] != 0 && seeds.shape[axis] > 1) return false;
  }
  const Plane dense = MakeDense(call.in(1), call.pool);
  const auto* const counters = reinterpret_cast<const uint64_t*>(dense.data);
  auto* const out = reinterpret_cast<uint32_t*>(call.NewOutput().data);
  for (int64_t begin = 0, end = 1, count = call.shape.Count(); begin < count; begin = end++) {
    while (count - end >= kStride && counters[begin] < INT64_MAX && Continue(counters + end))
      end += kStride;
    while (end < count && counters[end] == counters[end - 1] + 1 && counters[end] != 0) ++end;
    FillFromStream(LoadBits(seeds.data, seeds.dtype), counters[begin], end - begin, out + begin,
                   call);
  }
  return true;
}

}  // namespace truetile::interp::compute
