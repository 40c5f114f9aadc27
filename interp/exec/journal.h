// The effects of a block that runs ahead of its turn, held back until that turn comes.
#pragma once

#include <algorithm>
#include <exception>
#include <variant>
#include <vector>

#include "interp/exec/task.h"

namespace truetile::interp {

// While blocks run side by side they only read memory, so no two threads ever touch a byte that
// one of them writes. A block pauses when it needs something that it has itself stored.
class Journal final : public Port {
 public:
  bool Read(Access read) override;
  void Write(Access write) override;
  void Mark(Sync sync) override;
  void Report(Finding finding) override;

  // Runs the task, and keeps what it throws.
  void Record(Task& task);
  // Passes the effects on in order, and then throws what the task threw.
  void Replay(Port& port);
  void Clear();

  // Roughly the memory that it holds.
  int64_t bytes() const { return bytes_; }
  // Whether the task read memory that another block might write.
  bool has_exposed_reads() const { return has_exposed_reads_; }

  template <class Holds>
  bool AnyRead(Holds&& holds) const {
    return std::ranges::any_of(events_, [&](const Event& event) {
      const auto* access = std::get_if<Access>(&event);
      return access != nullptr && access->kind == AccessKind::kRead && holds(*access);
    });
  }

 private:
  using Event = std::variant<Access, Sync, Finding>;

  void Append(Event event, int64_t held_bytes);

  Task* task_ = nullptr;
  std::vector<Event> events_;
  std::vector<std::pair<const Buffer*, Strip>> written_;
  std::exception_ptr thrown_;
  int64_t bytes_ = 0;
  bool has_exposed_reads_ = false;
};

}  // namespace truetile::interp
