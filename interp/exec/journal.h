// The effects of a block that runs ahead of its turn, held back until that turn comes.
#pragma once

#include <deque>
#include <exception>
#include <memory_resource>
#include <variant>
#include <vector>

#include "interp/exec/guard.h"
#include "interp/exec/task.h"

namespace truetile::interp {

// The block pauses when it needs something that it has itself stored, unless that is just the tile
// of one plain store.
class Journal final : public Port {
 public:
  ReadPermit Read(const Access& read) override;
  void Write(Access& write) override;
  void Mark(Sync sync) override;
  void Report(Finding finding) override;

  // Runs the task for a while, and keeps what it throws. Gives whether it could run further ahead.
  bool Record(Task& task, std::span<Guard* const> guards);
  // Passes the effects on in order, and then throws what the task threw.
  void Replay(Port& port);
  // Makes the stores, and tells no check.
  void Preview() const;

  // Roughly the memory that it holds.
  int64_t bytes() const { return bytes_; }
  // Whether an earlier block may have written what the task read, after it was read.
  bool IsStale() const;

 private:
  using Event = std::variant<Access, Sync, Finding>;
  struct OwnStrip {
    const Access* store;
    Strip strip;
  };

  // Null if the read certainly meets none.
  const Access* LastStoreUnder(const Access& read) const;
  template <class Item>
  const auto& Append(Item&& item, int64_t held_bytes);

  Task* task_ = nullptr;
  std::span<Guard* const> guards_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::deque<Event> events_{&memory_};  // the next two point into it
  std::pmr::vector<OwnStrip> written_{&memory_};
  std::pmr::vector<std::pair<const Guard*, const Access*>> exposed_reads_{&memory_};
  std::exception_ptr thrown_;
  int64_t bytes_ = 0;
  bool needs_turn_ = false;
};

}  // namespace truetile::interp
