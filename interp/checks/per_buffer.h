// Something for each buffer, which goes when the buffer has gone.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "interp/memory/buffer.h"

namespace truetile::interp {

// An item is made from its buffer, if it can be.
template <class Item>
class PerBuffer {
 public:
  Item& operator[](const Buffer& buffer) {
    for (const auto& [known, item] : recent_) {
      if (known == &buffer) return *item;
    }
    return Find(buffer);
  }

  void Clear() {
    slots_.clear();
    recent_ = {};
  }

 private:
  struct Slot {
    explicit Slot(const Buffer& buffer) : owner(buffer.weak_from_this()), item(NewItem(buffer)) {}

    // A buffer is made in one piece with its counts, so no other can take its address meanwhile.
    std::weak_ptr<const Buffer> owner;
    Item item;
  };

  static Item NewItem(const Buffer& buffer) {
    if constexpr (std::is_default_constructible_v<Item>) {
      return Item();
    } else {
      return Item(buffer);
    }
  }

  [[gnu::noinline]] Item& Find(const Buffer& buffer) {
    if (slots_.size() > most_) {
      std::erase_if(slots_, [](const auto& slot) { return slot.second.owner.expired(); });
      most_ = (2 * slots_.size()) + 16;
      recent_ = {};
    }
    Item& item = slots_.try_emplace(&buffer, buffer).first->second.item;
    std::shift_right(recent_.begin(), recent_.end(), 1);
    recent_[0] = {&buffer, &item};
    return item;
  }

  std::unordered_map<const Buffer*, Slot> slots_;
  size_t most_ = 16;
  std::array<std::pair<const Buffer*, Item*>, 4> recent_{};  // a loop reaches only a few
};

}  // namespace truetile::interp
