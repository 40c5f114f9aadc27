// Functions of a narrow float, which has so few values that a table holds every result.
#include <atomic>
#include <memory>
#include <mutex>
#include <numeric>
#include <span>
#include <vector>

#include "interp/simd/narrow.h"
#include "interp/simd/plain.h"

namespace truetile::interp::simd {
namespace {

// It is filled when it is first needed.
template <class Word>
class Results {
 public:
  explicit Results(MapKernel compute) : compute_(std::move(compute)) {}

  // Empty if the kernel declined.
  std::span<const Word> Table() {
    if (!is_filled_.load(std::memory_order_acquire)) [[unlikely]]
      std::call_once(filling_, &Results::Fill, this);
    return results_;
  }

 private:
  void Fill() {
    std::vector<Word> all(size_t{std::numeric_limits<Word>::max()} + 1);
    std::iota(all.begin(), all.end(), 0);
    results_.resize(all.size());
    const MapArgs args{.in = {Rows{reinterpret_cast<const std::byte*>(all.data())}},
                       .out = reinterpret_cast<std::byte*>(results_.data()),
                       .rows = 1,
                       .columns = std::ssize(all)};
    if (!compute_(args)) results_.clear();
    is_filled_.store(true, std::memory_order_release);
  }

  MapKernel compute_;
  std::once_flag filling_;
  std::atomic<bool> is_filled_ = false;  // far quicker to ask than the flag
  std::vector<Word> results_;
};

template <class Word>
MapKernel LookUp(const MapKernel& compute) {
  return [results = std::make_shared<Results<Word>>(compute)](const MapArgs& args) {
    const std::span<const Word> table = results->Table();
    if (table.empty()) return false;
    MapPlainly<Word, Word>(args, [table](Word x) { return table[x]; });
    return true;
  };
}

}  // namespace

void InstallLookups(Kernels& kernels) {
  for (size_t type = 0; type < kDTypes.size(); ++type) {
    const auto dtype = static_cast<DType>(type);
    if (!IsFloat(dtype) || WideDType(dtype) == dtype) continue;
    for (size_t op = 0; op < kMapOps; ++op) {
      MapKernel& kernel = kernels.map.entries[op][dtype];
      if (IsFunctionOfOne(static_cast<MapOp>(op)))
        kernel = ByteSize(dtype) == 1 ? LookUp<uint8_t>(kernel) : LookUp<uint16_t>(kernel);
    }
  }
}

}  // namespace truetile::interp::simd
