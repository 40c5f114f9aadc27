// The table from which a device's runtime infers edges: the tasks that have written each view.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "interp/checks/interval_index.h"
#include "interp/checks/per_buffer.h"

namespace truetile::interp {

// The tasks that one look-up found. Many readers of one view share them.
struct Writers {
  std::vector<int64_t> serials;
  std::optional<int32_t> join;  // the task graph's node that follows them all, once it has one
};

class Producers {
 public:
  // Each task that wrote a view which the runtime cannot tell apart from this one. With
  // `supersedes`, it forgets those whose views lie inside it.
  std::shared_ptr<Writers> LookUp(const Buffer& buffer, const TensorRef& view, bool supersedes);
  void Add(const Buffer& buffer, const TensorRef& view, int64_t serial);

 private:
  struct Entry {
    // Entries share a view that differs from theirs only in its address.
    std::shared_ptr<const TensorRef> layout;
    int64_t serial = 0;
  };
  struct Table {
    IntervalIndex<Entry> entries;
    std::shared_ptr<const TensorRef> last_layout;
    TensorRef last_view;
    std::shared_ptr<Writers> last_found;  // until the entries change
  };

  PerBuffer<Table> tables_;
};

}  // namespace truetile::interp
