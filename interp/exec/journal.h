// The effects of a block that runs ahead of its turn, held back until that turn comes.
#pragma once

#include <array>
#include <deque>
#include <exception>
#include <list>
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
  // The reads of a loop mostly differ only in their addresses, so they share the rest.
  struct KeptRead {
    Access* pattern;
    std::byte* address;

    // It lasts until the next read of its pattern is restored.
    const Access& Restore() const;
  };
  using Event = std::variant<KeptRead, Access*, Sync, Finding*>;  // an Access is a write
  struct OwnStrip {
    const Access* store;
    Strip strip;
  };

  // Null if the read certainly meets none.
  const Access* LastStoreUnder(const Access& read) const;
  KeptRead KeepRead(const Access& read);
  Access& Keep(Access&& access);
  void Append(const Event& event);

  Task* task_ = nullptr;
  std::span<Guard* const> guards_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::list<Access> accesses_{&memory_};
  std::pmr::list<Finding> findings_{&memory_};
  std::pmr::deque<Event> events_{&memory_};
  std::pmr::vector<OwnStrip> written_{&memory_};
  std::pmr::deque<std::pair<const Guard*, KeptRead>> exposed_reads_{&memory_};
  std::array<Access*, 31> patterns_{};  // the latest of each op, hashed by its number
  std::exception_ptr thrown_;
  int64_t bytes_ = 0;
  bool needs_turn_ = false;
};

}  // namespace truetile::interp
