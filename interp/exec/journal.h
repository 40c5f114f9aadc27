// The effects of a block that runs ahead of its turn, held back until that turn comes.
#pragma once

#include <exception>
#include <variant>
#include <vector>

#include "interp/exec/guard.h"
#include "interp/exec/task.h"

namespace truetile::interp {

// A block that loads the very box that it has stored gets its tile back. It pauses if it needs any
// other part of its own stores.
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
  void Clear();

  // Roughly the memory that it holds.
  int64_t bytes() const { return bytes_; }
  // Whether an earlier block may have written what the task read, after it was read.
  bool IsStale() const;

 private:
  using Event = std::variant<Access, Sync, Finding>;
  struct OwnStrip {
    const Buffer* buffer;
    Strip strip;
    size_t event;  // the store
  };

  const Access& StoreOf(const OwnStrip& own) const { return std::get<Access>(events_[own.event]); }
  // Null if the read certainly meets none.
  const OwnStrip* LastStoreUnder(const Access& read) const;
  template <class Item>
  void Append(Item&& item, int64_t held_bytes);

  Task* task_ = nullptr;
  std::span<Guard* const> guards_;
  std::vector<Event> events_;
  std::vector<OwnStrip> written_;
  std::exception_ptr thrown_;
  int64_t bytes_ = 0;
  bool has_exposed_reads_ = false;
  bool needs_turn_ = false;
};

}  // namespace truetile::interp
