#include "interp/tiles/pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <new>

namespace truetile::interp {
namespace {

constexpr std::align_val_t kAlignment{64};

// Faulting a large tile in by small pages takes longer than most ops on it do.
void AskForHugePages([[maybe_unused]] void* memory, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  if (size >= 2 * kHugePage && std::align(kHugePage, kHugePage, memory, size) != nullptr) {
    madvise(memory, size / kHugePage * kHugePage, MADV_HUGEPAGE);  // only a hint, so it may fail
  }
#endif
}

}  // namespace

Pool::~Pool() {
  for (Storage::Block* block : free_) {
    while (block != nullptr) ::operator delete(std::exchange(block, block->next_free), kAlignment);
  }
}

Storage Pool::Allocate(int64_t bytes) {
  const auto size = std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(bytes, 64)));
  const int size_class = std::countr_zero(size);
  void* memory = free_[size_class];
  if (memory != nullptr) {
    free_[size_class] = free_[size_class]->next_free;
  } else {
    memory = ::operator new(sizeof(Storage::Block) + size, kAlignment);
    AskForHugePages(memory, size);
  }
  return Storage(new (memory) Storage::Block{this, nullptr, 1, size_class});
}

}  // namespace truetile::interp
